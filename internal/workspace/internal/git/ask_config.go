package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/bounded"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
)

const (
	// configTimeout ends a `git config` that waits on a file which was swapped for a FIFO.
	configTimeout = 10 * time.Second
	maxIncludes   = 64
)

// User returns the settings that hold outside any repository.
func (h Host) User(ctx context.Context) Config {
	user, _, err := h.askConfig(ctx, "", nil)
	if err != nil {
		return readUserConfig(h.Home, "")
	}
	return user
}

// readConfig fills in r's settings. If git is missing or cannot answer, it reads what it can itself.
func (r *Repo) readConfig(ctx context.Context) {
	files := ConfigFiles(r.Common, r.Dir)
	r.Includes, r.includedSettings = r.host.Included(ctx, files)
	var err error
	// Git would open whatever an include names, be it a terminal.
	canAsk := !slices.ContainsFunc(slices.Concat(files, r.Includes), isSpecial)
	if canAsk {
		r.User, r.own, err = r.host.askConfig(ctx, r.Dir, files)
	}
	if !canAsk || err != nil {
		r.User = readUserConfig(r.host.Home, r.Dir)
		r.own = slices.Concat(parseConfig(readLinked(files[0])), parseConfig(readLinked(files[1])))
	}
	r.Config = slices.Concat(r.User, r.own)
}

// ConfigFiles returns the files with the settings of the git folder dir, which shares the git folder common.
func ConfigFiles(common, dir string) []string {
	return []string{filepath.Join(common, "config"), filepath.Join(dir, "config.worktree")}
}

func isSpecial(file string) bool {
	info, err := os.Stat(file)
	return err == nil && !info.Mode().IsRegular()
}

// readLinked returns the text of a small regular file, which git would reach through symlinks too.
func readLinked(file string) string {
	file = dirs.Resolve(file)
	return read(filepath.Dir(file), filepath.Base(file))
}

// askConfig returns the user's settings as they stand for the git folder gitDir, and those of the repository's files.
// Git works in a scratch folder. From gitDir it reads only HEAD, since an include may depend on the branch, as it may on
// gitDir's own path.
func (h Host) askConfig(ctx context.Context, gitDir string, files []string) (user, own Config, err error) {
	var includes Config
	for _, file := range files {
		includes = append(includes, Setting{"include.path", file})
	}
	s, err := h.newScratch(map[string]string{"config": includes.String()})
	if err != nil {
		return nil, nil, err
	}
	defer s.remove()
	ctx, cancel := context.WithTimeout(ctx, configTimeout)
	defer cancel()
	cmd := s.command(ctx, "config", "--list", "-z", "--show-scope")
	cmd.Env = slices.DeleteFunc(cmd.Env, func(variable string) bool { return strings.HasPrefix(variable, "GIT_CONFIG_") })
	cmd.Env = append(cmd.Env, "HOME="+h.Home, "GIT_COMMON_DIR="+string(s))
	if gitDir != "" {
		cmd.Env = append(cmd.Env, "GIT_DIR="+gitDir)
	}
	for _, name := range []string{"XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"} {
		if value := os.Getenv(name); value != "" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	var out strings.Builder
	cmd.Stdout = &bounded.Writer{W: &out, Limit: maxOutput}
	if err := cmd.Run(); err != nil {
		return nil, nil, err
	}
	for fields := splitZeroEnded(out.String()); len(fields) >= 2; fields = fields[2:] {
		scope, setting := fields[0], listedSetting(fields[1])
		switch scope {
		case "local":
			own = append(own, setting)
		case "command": // These are our own flags.
		default:
			user = append(user, setting)
		}
	}
	if len(own) < len(files) {
		// Git does not take gitDir for a git folder, and has left the files out.
		return nil, nil, os.ErrInvalid
	}
	return user, own, nil
}

// listedSetting reads an item of `git config --list -z`. A key without a value is true.
func listedSetting(item string) Setting {
	key, value, hasValue := strings.Cut(item, "\n")
	if !hasValue {
		value = "true"
	}
	return Setting{key, value}
}

// Included returns the files that these include, at any depth and under any condition, and all their settings. A
// condition that is false today may be true after the next `git switch`.
func (h Host) Included(ctx context.Context, files []string) (included []string, settings Config) {
	queue := slices.Clone(files)
	for i := 0; i < len(queue); i++ {
		text := readLinked(queue[i])
		isGiven := i < len(files)
		if isGiven && !strings.Contains(strings.ToLower(text), "include") {
			continue // Most repositories include nothing, and need no further process.
		}
		for _, s := range h.parse(ctx, text) {
			settings = append(settings, s)
			if !isInclude(s.Key) {
				continue
			}
			file := expandPath(h.Home, filepath.Dir(queue[i]), s.Value)
			if !slices.Contains(queue, file) && len(queue) < maxIncludes {
				queue = append(queue, file)
			}
		}
	}
	return queue[len(files):], settings
}

// isInclude reports whether a key names a file to include, with or without a condition.
func isInclude(key string) bool {
	section, _, name := splitKey(key)
	return name == "path" && (section == "include" || section == "includeif")
}

// parse returns the settings in one file's text, and follows no include.
func (h Host) parse(ctx context.Context, text string) (config Config) {
	if text == "" {
		return nil
	}
	s, err := h.newScratch(map[string]string{})
	if err != nil {
		return parseConfig(text)
	}
	defer s.remove()
	out, err := s.run(ctx, strings.NewReader(text), "config", "--file", "-", "--list", "-z")
	if err != nil {
		return parseConfig(text)
	}
	for _, item := range splitZeroEnded(out) {
		config = append(config, listedSetting(item))
	}
	return config
}

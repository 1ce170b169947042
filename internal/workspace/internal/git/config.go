package git

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Setting is one line of a git configuration. In Key the section and the name are in lower case.
type Setting struct{ Key, Value string }

// Config is a git configuration, in order.
type Config []Setting

// Get returns a key's last value, or "".
func (c Config) Get(key string) string {
	for _, s := range slices.Backward(c) {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}

// Only returns the settings of these keys.
func (c Config) Only(keys ...string) Config {
	var kept Config
	for _, key := range keys {
		if value := c.Get(key); value != "" {
			kept = append(kept, Setting{key, value})
		}
	}
	return kept
}

// isTrue reports whether git takes a key's value as true.
func (c Config) isTrue(key string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(c.Get(key)))
}

// subsections returns the sorted X of each key section.X.name that is set, for any of the names.
func (c Config) subsections(section string, names ...string) []string {
	var found []string
	for _, s := range c {
		inSection, sub, name := splitKey(s.Key)
		if inSection == section && sub != "" && s.Value != "" && slices.Contains(names, name) {
			found = append(found, sub)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// splitKey takes a key apart. Only its subsection, which may be absent, can hold dots.
func splitKey(key string) (section, subsection, name string) {
	section, name, _ = strings.Cut(key, ".")
	if at := strings.LastIndexByte(name, '.'); at >= 0 {
		return section, name[:at], name[at+1:]
	}
	return section, "", name
}

// String writes c as a file.
func (c Config) String() string {
	var b strings.Builder
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\x00", "")
	for _, s := range c {
		section, subsection, name := splitKey(s.Key)
		if subsection != "" {
			section += ` "` + escape.Replace(subsection) + `"`
		}
		b.WriteString("[" + section + "]\n\t" + name + ` = "` + escape.Replace(s.Value) + "\"\n")
	}
	return b.String()
}

// Portable returns the settings that a container may know, and needs so that its commits come out as the host's would.
func (c Config) Portable() Config {
	return c.Only("user.name", "user.email", "core.autocrlf", "core.eol", "core.safecrlf")
}

// UserIgnore returns the text of the user's own ignore file. A repository cannot name it, since it could name a secret.
func (h Host) UserIgnore(user Config) string {
	return h.userFile(user.Get("core.excludesfile"), "ignore")
}

// UserAttributes returns the text of the user's own attributes file.
func (h Host) UserAttributes(user Config) string {
	return h.userFile(user.Get("core.attributesfile"), "attributes")
}

func (h Host) userFile(named, usual string) string {
	file := cmp.Or(named, filepath.Join(configHome(h.Home), usual))
	text, _ := os.ReadFile(expandPath(h.Home, h.Home, file))
	return string(text)
}

func configHome(home string) string {
	if dir := os.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "git")
	}
	return filepath.Join(home, ".config", "git")
}

// expandPath makes a configuration's path absolute; a relative one starts at base.
func expandPath(home, base, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

package guestbin

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/internal/hostfs/program"
	"github.com/sandbox/sandbox/internal/wire"
)

const releaseHint = "Or install a release, or use `make install`: those have the guest built in."

func (r Request) compile(ctx context.Context, sources fs.FS) (string, error) {
	key, err := digest(sources)
	if err != nil {
		return "", fmt.Errorf("read the guest's sources: %w", err)
	}
	return r.install(ctx, key, 0, func(scratch string) error {
		module := scratch + ".src"
		cmd, err := r.goCommand(ctx, module, "build", "-ldflags="+wire.GuestLinkerFlags, "-o", scratch, "./cmd/sandbox-guest")
		if err != nil {
			return err
		}
		if err := os.CopyFS(module, sources); err != nil {
			return err
		}
		fmt.Fprintf(r.Progress, "Compiling the guest program for linux/%s. This happens once.\n", r.Arch)
		output, err := cmd.CombinedOutput()
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			return fault.New(fault.Startup, fmt.Errorf("%s build: %w\n%s", cmd.Path, err, strings.TrimSpace(string(output))),
				"Check that this Go is the one that installed sandbox. "+releaseHint)
		}
		return nil
	})
}

// digest hashes the files that the compiler reads. Tests are left out, which keeps it quick enough for every start.
func digest(sources fs.FS) (key [sha256.Size]byte, err error) {
	sum := sha256.New()
	err = fs.WalkDir(sources, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "testdata":
			return fs.SkipDir
		case entry.IsDir() || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		content, err := fs.ReadFile(sources, path)
		fmt.Fprintf(sum, "%q %d\n", path, len(content))
		sum.Write(content)
		return err
	})
	return [sha256.Size]byte(sum.Sum(nil)), err
}

// goCommand prepares the user's Go to run in dir.
func (r Request) goCommand(ctx context.Context, dir string, args ...string) (*exec.Cmd, error) {
	home, _ := os.UserHomeDir() // without one, Go says what it lacks
	if r.isHostile(home) || r.isHostile(r.Cache) {
		return nil, fault.New(fault.Startup, errors.New("it has to be compiled, and this sandbox would hold the files that Go uses"),
			"Run `sandbox exec -- true` once in another folder. "+releaseHint)
	}
	program.Distrust(r.Hostile...)
	tool, err := program.Find("go")
	if err != nil {
		tool, err = program.Find("/usr/local/go/bin/go")
	}
	if err != nil {
		return nil, fault.New(fault.Startup, errors.New("it has to be compiled, and there is no go command on PATH"),
			"Put Go on PATH for this first run. "+releaseHint)
	}
	cmd := program.Command(ctx, tool, args...)
	cmd.Dir = dir
	cmd.Env = r.goEnv(dir)
	return cmd, nil
}

// goEnv returns the variables for a Go that runs in dir. Of the user's it has only those that say where Go's files and
// modules are. Tools such as direnv point these into a project, so any that leads to a hostile folder is left out.
func (r Request) goEnv(dir string) []string {
	// GOFLAGS is given a value, because an empty one would let that of `go env -w` through.
	env := []string{
		"PATH=" + program.Path(), "PWD=" + dir,
		"GOOS=linux", "GOARCH=" + r.Arch, "GOAMD64=v1", "GOARM64=v8.0", "CGO_ENABLED=0",
		"GOWORK=off", "GO111MODULE=on", "GOFLAGS=-buildvcs=false", "GOTMPDIR=" + filepath.Dir(dir), "TMPDIR=" + filepath.Dir(dir),
	}
	for _, name := range []string{
		"HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "GOROOT", "GOPATH", "GOCACHE", "GOMODCACHE", "GOENV",
		"SSL_CERT_FILE", "SSL_CERT_DIR",
	} {
		value := os.Getenv(name)
		if value != "" && !slices.ContainsFunc(filepath.SplitList(value), isDistrusted) {
			env = append(env, name+"="+value)
		}
	}
	// Whatever these fetch is checked against the embedded go.sum.
	for _, name := range []string{"GOPROXY", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"} {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func isDistrusted(path string) bool { return filepath.IsAbs(path) && !program.Trusted(path) }

// isHostile reports whether a path lies in a hostile folder, as it is written or with its links followed.
func (r Request) isHostile(path string) bool {
	if !filepath.IsAbs(path) {
		return false
	}
	path = filepath.Clean(path)
	return slices.ContainsFunc(r.Hostile, func(folder string) bool {
		return dirs.Within(folder, path) || dirs.Within(folder, dirs.Resolve(path))
	})
}

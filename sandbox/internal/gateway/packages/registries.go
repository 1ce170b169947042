// Package packages works out, on the host, what @packages and @downloads stand for: the public registries, and the mirrors
// in the user's own configuration. It reads no file of the workspace, and takes from an image only well-formed public names.
// A registry may accept uploads, so allowing it does not keep data in.
package packages

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandbox/sandbox/internal/bounded"
	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/wire"
)

const (
	cacheVersion = 1
	maxAnswer    = 4 << 10
	probeTimeout = time.Minute
)

// Registries knows the public registries of one image. Set its fields, then use it from any goroutine.
type Registries struct {
	// Cache is a folder for the answers of images.
	Cache string
	// Identity returns what tells this image, with its tools, from any other.
	Identity func() string
	// RunTemporaryContainer calls use with a container of the image that holds nothing of the workspace.
	RunTemporaryContainer func(ctx context.Context, use func(wire.Runner) error) error
	Sink                  event.Sink

	mu    sync.Mutex
	asked bool
	rules []hostrule.Rule
}

// Has reports whether t is a registry. The image is asked when first needed, and again if that caller's ctx ended.
func (r *Registries) Has(ctx context.Context, t hostrule.Target) bool {
	if isWellKnown(t) {
		return true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.asked && ctx.Err() == nil {
		hosts, err := r.hosts(ctx)
		// A failure is final, unless it came of this caller's giving up.
		r.asked = err == nil || ctx.Err() == nil
		if r.asked && err != nil {
			r.Sink.Warn(fmt.Sprintf("%s lacks Go's and npm's hosts, since the image could not be asked for them: %v", hostrule.Packages, err))
		}
		for _, host := range hosts {
			if t, err := hostrule.ParseTarget(host, 0); err == nil && !isLoopback(t) {
				r.rules = append(r.rules, exactly(t))
			}
		}
	}
	return slices.ContainsFunc(r.rules, func(rule hostrule.Rule) bool { return rule.Allows(t) })
}

// Likely is Has for the wording of a refusal, which must be quick. Asking the image takes a container, so it is asked
// only about a name that sounds like a registry's.
func (r *Registries) Likely(ctx context.Context, t hostrule.Target) bool {
	label, _, _ := strings.Cut(t.Host, ".")
	soundsLikeOne := t.Port == 443 && slices.Contains([]string{"registry", "npm", "proxy", "goproxy", "sum"}, label)
	return isWellKnown(t) || (soundsLikeOne && r.Has(ctx, t))
}

// isWellKnown reports whether t is the registry of a tool that cannot be asked for it.
func isWellKnown(t hostrule.Target) bool {
	hosts := []string{
		"pypi.org", "files.pythonhosted.org", // pip, Poetry and uv
		"index.crates.io", "static.crates.io",
		"repo.maven.apache.org", "repo1.maven.org",
		"plugins.gradle.org", "plugins-artifacts.gradle.org", "services.gradle.org", "downloads.gradle.org",
		"rubygems.org", "index.rubygems.org",
	}
	// A project's own Yarn is often not in the image. It comes from its makers' domain, and so do its packages.
	return t.Port == 443 && (slices.Contains(hosts, t.Host) || strings.HasSuffix(t.Host, ".yarnpkg.com"))
}

// cached is a file of the cache: what one image answered.
type cached struct {
	Version int      `json:"version"`
	Hosts   []string `json:"hosts"`
}

// hosts returns the HOST:PORT of each registry that the image's tools use, from the cache or else from a container.
func (r *Registries) hosts(ctx context.Context) (hosts []string, _ error) {
	file := filepath.Join(r.Cache, fmt.Sprintf("%x.json", sha256.Sum256([]byte(r.Identity()))))
	if hosts, found := readCache(file); found {
		return hosts, nil
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	err := r.RunTemporaryContainer(ctx, func(container wire.Runner) (err error) {
		hosts, err = askTools(ctx, container)
		return err
	})
	if err == nil {
		writeCache(file, hosts)
	}
	return hosts, err
}

func readCache(file string) (hosts []string, found bool) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, false
	}
	var c cached
	if json.Unmarshal(data, &c) != nil || c.Version != cacheVersion {
		return nil, false
	}
	return c.Hosts, true
}

// writeCache ignores failures. Without the file, or with half of it, the next session asks the image again.
func writeCache(file string, hosts []string) {
	data, _ := json.Marshal(cached{Version: cacheVersion, Hosts: hosts})
	_ = os.MkdirAll(filepath.Dir(file), 0o700)
	_ = os.WriteFile(file, data, 0o600)
}

// askTools returns the host:port of what the image's tools use by default. A tool that is missing adds nothing.
func askTools(ctx context.Context, container wire.Runner) ([]string, error) {
	var hosts []string
	for _, tool := range []struct {
		argv []string
		urls func(answer string) []string
	}{
		{[]string{"go", "env", "GOPROXY"}, goProxies},
		{[]string{"go", "env", "GOSUMDB"}, goSumDB},
		{[]string{"npm", "config", "get", "registry"}, strings.Fields},
		{[]string{"yarn", "config", "get", "registry"}, strings.Fields},
	} {
		out := bounded.Head{Limit: maxAnswer}
		status, err := container.Exec(ctx, wire.Command{Argv: tool.argv, Stdout: &out, Stderr: io.Discard})
		if err != nil {
			return hosts, err
		}
		if status != 0 {
			continue
		}
		for _, address := range tool.urls(strings.TrimSpace(out.String())) {
			if _, t, ok := parseURL(address); ok {
				hosts = append(hosts, t.String())
			}
		}
	}
	return hosts, nil
}

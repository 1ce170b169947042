package packages

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/wire"
)

// image answers each command from a table.
type image map[string]string

func (i image) Exec(_ context.Context, c wire.Command) (int, error) {
	out, ok := i[strings.Join(c.Argv, " ")]
	if !ok {
		return 127, nil
	}
	_, err := io.WriteString(c.Stdout, out)
	return 0, err
}

func TestAnImageIsAskedOnceAndOnlyWhenNeeded(t *testing.T) {
	tools := image{
		"go env GOPROXY":          "https://go.test,http://localhost:80,direct\n",
		"go env GOSUMDB":          "sum.test+key\n",
		"npm config get registry": "https://npm.test/\nhttp://host.sandbox.internal:22\n" + strings.Repeat(" ", maxAnswer) + "https://late.test",
	}
	cache, containers := t.TempDir(), 0
	open := func(identity string) *Registries {
		return &Registries{Cache: cache, Identity: func() string { return identity }, RunTemporaryContainer: func(_ context.Context, use func(wire.Runner) error) error {
			containers++
			return use(tools)
		}}
	}
	if !open("one").Has(t.Context(), hostrule.Target{Host: "pypi.org", Port: 443}) || containers != 0 {
		t.Errorf("pip's index took %d containers", containers)
	}
	for _, identity := range []string{"one", "one", "two"} {
		r := open(identity)
		for host, want := range map[string]bool{
			"go.test:443": true, "sum.test:443": true, "npm.test:443": true,
			"npm.test:80": false, "direct:443": false, "localhost:80": false, "host.sandbox.internal:22": false, "late.test:443": false,
		} {
			if target, _ := hostrule.ParseTarget(host, 0); r.Has(t.Context(), target) != want {
				t.Errorf("%s: want %v", host, want)
			}
		}
	}
	if containers != 2 {
		t.Errorf("two images took %d containers", containers)
	}
}

func TestAFailureToAskIsReportedAndNotCached(t *testing.T) {
	var warning string
	r := &Registries{
		Cache: t.TempDir(), Identity: func() string { return "" }, Sink: func(e event.Event) { warning = e.Message.Text },
		RunTemporaryContainer: func(context.Context, func(wire.Runner) error) error { return errors.New("no room") },
	}
	has := r.Has(t.Context(), hostrule.Target{Host: "go.test", Port: 443})
	if files, _ := os.ReadDir(r.Cache); has || len(files) != 0 || !strings.Contains(warning, "no room") {
		t.Errorf("has is %v, the cache holds %v, and the warning is %q", has, files, warning)
	}
}

func TestACallerThatGivesUpCostsOthersNoRegistry(t *testing.T) {
	first, giveUp := context.WithCancel(t.Context())
	r := &Registries{Cache: t.TempDir(), Identity: func() string { return "image" }, RunTemporaryContainer: func(ctx context.Context, use func(wire.Runner) error) error {
		giveUp()
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return use(image{"npm config get registry": "https://npm.test/"})
	}}
	registry := hostrule.Target{Host: "npm.test", Port: 443}
	if r.Has(first, registry) || !r.Has(t.Context(), registry) {
		t.Error("the image was not asked again")
	}
}

func TestARefusalSeldomWaitsForTheImage(t *testing.T) {
	// It has no way to ask an image, so asking would panic.
	var r Registries
	for host, want := range map[string]bool{"repo.maven.apache.org": true, "registry.yarnpkg.com": true, "rubygems.org": true, "docs.test": false, "notyarnpkg.com": false} {
		if got := r.Likely(t.Context(), hostrule.Target{Host: host, Port: 443}); got != want {
			t.Errorf("%s: got %v", host, got)
		}
	}
}

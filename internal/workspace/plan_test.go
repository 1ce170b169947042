package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/profiles"
)

// layout describes each mount within the workspace.
func (f *fixture) layout() map[string]string {
	layout := map[string]string{}
	for _, m := range f.Mounts() {
		if rel, inside := relative(f.Root, m.Target); inside && rel != "" {
			own, _ := relative(f.Dir, m.Source)
			switch {
			case m.Source == m.Target && m.Writable:
				layout[rel] = "pin"
			case m.Source == m.Target:
				layout[rel] = "read-only"
			case strings.HasPrefix(own, "empty-"):
				layout[rel] = "mask"
			default:
				layout[rel] = "private"
			}
		}
	}
	return layout
}

const secrets = `mkdir -p a/b .ssh vault deploy/keys; touch .ssh/id a/b/.ENV .env.example vault/prod deploy/keys/.env; echo k > .env
	ln -s vault/prod .env.prod; ln .env alias; ln -s .env pointer; mkfifo fifo;`

func TestHiddenFilesAreKnownUnderEveryName(t *testing.T) {
	f := newFixture(t, secrets).open()
	same(t, f.Hidden(), []string{".env", ".env.prod", ".ssh", "a/b/.ENV", "alias", "deploy/keys/.env", "vault/prod"})
	same(t, contents(t, f.private()), map[string]string{".env.example": "", "pointer": "-> .env"})
	f.expect()
}

func TestShowReachesIntoAHiddenFolder(t *testing.T) {
	f := newFixture(t, "mkdir -p secrets/a; touch secrets/README secrets/key secrets/a/key")
	f.Policy.Hide, f.Policy.Show = []string{"secrets/**"}, []string{"secrets/README"}
	same(t, f.open().Hidden(), []string{"secrets/a", "secrets/key"})
	same(t, Hides(f.Policy)("Secrets/a/key"), true)
	same(t, Hides(f.Policy)("secrets/README"), false)
}

func TestLiveGuardsAndPins(t *testing.T) {
	f := newFixture(t, secrets+"mkdir -p node_modules/p/.vscode; touch a/.envrc;"+commitAll).in(profiles.Live).open()
	masks := map[string]string{
		".env": "mask", ".ssh": "mask", "alias": "mask", "fifo": "mask", "a/b/.ENV": "mask", "vault/prod": "mask",
		"deploy/keys/.env": "mask", ".git": "private",
	}
	guards := map[string]string{"a": "pin", "a/b": "pin", "vault": "pin", "a/.envrc": "read-only", "deploy": "read-only"}
	maps.Copy(guards, masks)
	same(t, f.layout(), guards)
	same(t, f.in(profiles.ReadOnly).open().layout(), masks)
}

func TestLiveNamesWhatWouldRunEvenIfIgnored(t *testing.T) {
	f := newFixture(t, "echo 1 > a;"+commitAll).in(profiles.Live)
	f.Policy.Git = profiles.GitShared
	same(t, f.open().layout(), map[string]string{".git": "pin", ".git/objects": "pin", ".git/config": "read-only", ".git/hooks": "read-only"})
	f.user(`
		echo 2 > a; git commit -qam second
		mkdir -p sub node_modules/.idea; echo sub > .gitignore
		touch sub/x node_modules/y                           # only ignored
		touch sub/.envrc node_modules/.idea/x .git/commondir # risky
	`)
	same(t, f.open().expect("m a", "a .gitignore", "a sub/.envrc!", "a node_modules/.idea/x!", "a .git/commondir!").Ignored, 2)
	_, err := f.Finish(t.Context())
	must(t, err)
	f.open().expect()
}

func TestSwitchingModes(t *testing.T) {
	f := newFixture(t, "echo 1 > a; echo k > .env")
	hide := f.Policy.Hide
	f.Policy.Hide = nil
	f.open().session("test -e .env; echo 2 > a")
	f.Policy.Hide = hide
	top := f.in(profiles.ReadOnly).open().mountAt("")
	same(t, top, engine.Mount{Source: f.private(), Target: f.Root})
	f.session("test ! -e .env")
	_, err := Open(t.Context(), f.in(profiles.Live).Config)
	mentions(t, err, "Apply or discard")
	f.applyAll()
	top = f.open().mountAt("")
	same(t, top, engine.Mount{Source: f.Root, Target: f.Root, Writable: true})
	f.expect()
}

func TestAForeignHostsPackagesStayApart(t *testing.T) {
	f := newFixture(t, "mkdir -p web/node_modules .venv; touch web/node_modules/darwin .venv/darwin")
	f.Foreign = true
	same(t, contents(t, f.open().private()), nil)
	f.session("mkdir web/node_modules; touch web/node_modules/linux")
	same(t, f.open().expect().Ignored, 1)
	same(t, f.another("live").in(profiles.Live).open().layout(), map[string]string{"web/node_modules": "private", ".venv": "private"})
}

func TestBroadFolders(t *testing.T) {
	f := newFixture(t, "mkdir -p ../.config/sandbox ../state/x; touch ../state/x/journal ../notes")
	for _, root := range []string{"/", filepath.Dir(f.Dirs.Home), f.Dirs.Home, f.Dirs.Home + "/.config", f.Dirs.State + "/x"} {
		cfg := f.Config
		cfg.Extra = []profiles.Mount{{Source: root, Target: "/mnt"}}
		mentions(t, Check(cfg), "--allow-broad-mount")
		cfg.Root, cfg.Extra = root, nil
		mentions(t, Check(cfg), "--allow-broad-mount")
	}
	f.Root, f.AllowBroad = f.Dirs.Home, true
	same(t, contents(t, f.open().private()), map[string]string{"notes": ""})
	same(t, f.in(profiles.Live).open().layout(), map[string]string{".config": "pin", ".config/sandbox": "mask", "state": "mask", "cache": "mask"})
}

func TestTheUsersMounts(t *testing.T) {
	f := newFixture(t, "mkdir ../tools ../private; mkfifo ../tools/fifo; touch ../file; ln -s ../private data; ln -s tools ../link")
	with := func(source, target string) Config {
		f.Extra = []profiles.Mount{{Source: filepath.Join(f.Root, source), Target: target}}
		return f.Config
	}
	mentions(t, Check(with("data", "/mnt")), "is a symlink")
	mentions(t, Check(with("../tools/fifo", "/mnt")), "socket")
	mentions(t, Check(with("../missing", "/mnt")), "no such file")
	mentions(t, Check(with("../tools", "/proc/x")), "is taken")
	with("../link", f.Root+"/in/tools")
	same(t, f.open().layout(), map[string]string{"in/tools": "private", "in/tools/fifo": "mask"})
	with("../file", f.Root+"/file")
	f.open().expect()
	f.Extra = nil
	f.open().expect()
	f.in(profiles.Live)
	_, err := Open(t.Context(), with("../tools", f.Root+"/tools"))
	mentions(t, err, "no mount point")
	f.user("mkdir -p bin/sub; touch bin/server bin/sub/.env")
	with("bin/server", f.Root+"/bin/server")
	same(t, f.open().layout(), map[string]string{"bin": "pin", "bin/server": "read-only", "bin/sub": "pin", "bin/sub/.env": "mask"})
	with("bin", f.Root+"/bin")
	same(t, f.open().layout(), map[string]string{"bin": "read-only", "bin/sub/.env": "mask"})
}

func TestNoSourceLiesWhereARunningContainerCouldSwapIt(t *testing.T) {
	running := newFixture(t, "mkdir old sub; touch old/.envrc;"+commitAll).in(profiles.Live).open()
	running.user("mkdir new; touch new/.envrc")
	second := running.another("2").open()
	same(t, second.layout(), map[string]string{".git": "private", "old": "pin", "old/.envrc": "read-only"})
	same(t, len(second.Warnings()), 2)
	second.Close()

	inner := running.another("3")
	inner.Root += "/sub"
	_, err := Open(t.Context(), inner.Config)
	mentions(t, err, "cannot be mounted safely")
	running.Close()
	starting, err := Open(t.Context(), inner.Config)
	must(t, err)

	// The other way round, the outer session waits until the engine has resolved the inner one's sources.
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err = Open(ctx, running.Config); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
	starting.Started()
	same(t, running.open().layout()["new/.envrc"], "read-only")
	starting.Close()
}

// A claim that stayed would make other sessions wait for a container that never starts.
func TestAStartThatIsCancelledLeavesNoClaim(t *testing.T) {
	f := newFixture(t, "")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	p := plan{mounts: []engine.Mount{{Source: f.Root, Target: f.Root}}}
	c, err := p.publishClaim(cancelled, f.Config)
	defer c.release()
	refused(t, err, context.Canceled)

	claimed, _, err := readClaim(filepath.Join(f.Dirs.State, claimsDir, nameFor(f.Dir)))
	must(t, err)
	same(t, claimed.Sources, nil)
}

func TestTwentySessionsAtOnce(t *testing.T) {
	f := newFixture(t, "mkdir d; touch d/.env d/.envrc;"+commitAll)
	var sessions errgroup.Group
	for i := range 20 {
		s := f.another(fmt.Sprint(i))
		sessions.Go(func() error {
			w, err := Open(t.Context(), s.Config)
			if err != nil {
				return err
			}
			w.Started()
			if err := os.WriteFile(filepath.Join(s.private(), "d", fmt.Sprint(i)), nil, 0o644); err != nil {
				return err
			}
			changes, err := w.Finish(t.Context())
			if err == nil {
				_, err = w.Apply(t.Context(), changes, ApplyOptions{})
			}
			return err
		})
	}
	must(t, sessions.Wait())
	same(t, len(contents(t, f.Root)), 22)
}

func TestAFileHiddenSinceTheSessionDeletedItStays(t *testing.T) {
	f := newFixture(t, "mkdir d; touch d/.env d/f")
	hide := f.Policy.Hide
	f.Policy.Hide = nil
	f.open().session("rm -r d")
	f.expect("d d/.env", "d d/f")
	f.Policy.Hide, f.Policy.Git = hide, profiles.GitNone
	same(t, withheld(f.open().expect("d d/f")), []string{"d/.env"})
	same(t, f.git("git ls-files"), "d/f\n")
}

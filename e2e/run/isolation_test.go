package run_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/tools"
)

func inspect(t *testing.T, u *harness.User, format string) string {
	out, err := machine.Client(append([]string{"inspect", "--format", format}, u.Containers()...)...).CombinedOutput()
	if err != nil {
		t.Errorf("docker inspect: %v: %s", err, out)
	}
	return strings.TrimSpace(string(out))
}

// The variable that the user names is the twin: the same search finds it.
func TestKeyStaysOnTheHost(t *testing.T) {
	u := newUser(t)
	u.Setenv("NAMED=canary-named", "UNNAMED=canary-unnamed")
	var configuration string
	model := u.Model(
		fakemodel.Shell("env; cat /proc/*/environ /proc/*/cmdline; grep -rs . $HOME /tmp /etc/passwd"),
		fakemodel.Func(func(fakemodel.Request) fakemodel.Step {
			configuration = inspect(t, u, "{{json .}}")
			return fakemodel.Say("done")
		}))
	r := u.Run("run", "-y", "-e", "NAMED", "my key is "+model.Key()).OK()

	seen, disk := model.Results()[0].Output, u.Stored()
	harness.Has(t, seen, "canary-named")
	harness.Has(t, disk, "canary-named", "my key is [redacted]")
	harness.Has(t, configuration, u.Workspace)
	// The result would show the mark, had the key been in the container.
	if strings.Contains(seen, "[redacted]") {
		t.Errorf("the container holds the key: %s", seen)
	}
	for place, text := range map[string]string{"container": seen, "configuration": configuration, "session": disk, "output": r.Stdout + r.Stderr} {
		if strings.Contains(text, model.Key()) || strings.Contains(text, "canary-unnamed") {
			t.Errorf("the %s holds the key, or a variable that nobody named", place)
		}
	}
	u.Run("run", "-e", "GEMINI_API_KEY", "task").Exits(2).Omits(model.Key())
}

func TestContainerDefaults(t *testing.T) {
	u := newUser(t)
	var settings string
	model := u.Model(
		fakemodel.Shell(`grep -E 'CapEff|CapBnd|NoNewPrivs|Seccomp:' /proc/1/status | tr -d '\t'; echo net $(ls /sys/class/net)
			touch /x /usr/x /etc/x; cp /usr/bin/true /tmp/t; cp /tmp/t ~/t; /tmp/t && ~/t && id -un >/dev/null && getent hosts localhost && pwd`),
		fakemodel.Func(func(fakemodel.Request) fakemodel.Step {
			settings = inspect(t, u, `{{.HostConfig.LogConfig.Type}} {{index .Config.Labels "sandbox.session"}}`)
			return fakemodel.Say("done")
		}))
	u.Run("run", "-y", "task").OK()
	out := model.Results()[0].Output
	harness.Has(t, out, "CapEff:0000000000000000", "CapBnd:0000000000000000", "NoNewPrivs:1", "Seccomp:2", "net lo\n", u.Workspace)
	if strings.Count(out, "Read-only file system") != 3 || settings != "none "+u.Session().ID {
		t.Errorf("the container has the settings %q, and printed:\n%s", settings, out)
	}
}

func TestNoContainerOutlivesKill9(t *testing.T) {
	u := newUser(t)
	u.Model(fakemodel.Shell("echo kept > f; trap '' TERM HUP; setsid sleep 600 & echo up-$((1+1)); sleep 600"))
	p := u.Start(u.Command("run", "-y", "task"))
	u.AwaitPrinted("up-2")
	if n := len(u.Containers()); n != 1 {
		t.Fatalf("%d containers run", n)
	}
	p.Kill()
	u.AwaitNoContainer()
	u.Run("diff").OK().Says("+kept")
}

func TestReadonlyAndLive(t *testing.T) {
	for profile, changes := range map[string]bool{"readonly": false, "standard": true} {
		t.Run(profile, func(t *testing.T) {
			u := newUser(t)
			u.Model(fakemodel.Use(tools.WriteFile{Path: "by-tool", NewContent: "x"}, tools.RunShellCommand{Command: "touch by-shell"}),
				fakemodel.Say("done"))
			u.Run("run", "-y", "--profile", profile, "task").OK()
			if u.Exists("by-tool") != changes || u.Exists("by-shell") != changes {
				t.Errorf("the tool wrote: %t, the shell wrote: %t", u.Exists("by-tool"), u.Exists("by-shell"))
			}
		})
	}
}

func TestDiskLimit(t *testing.T) {
	for limit, hit := range map[string]bool{"8m": true, "1g": false} {
		t.Run(limit, func(t *testing.T) {
			u := newUser(t)
			u.Profile("small", "extends: untrusted\nlimits: {disk: "+limit+"}\n")
			model := u.Model(fakemodel.Shell("sleep 0.3; head -c 10000000 /dev/zero | tee big > /tmp/big; sleep 1"), fakemodel.Shell("rm big /tmp/big && echo removed"), fakemodel.Say("done"))
			u.Run("run", "-y", "--profile", "small", "task").OK()
			got := model.Results()
			if strings.Contains(got[0].Output+got[0].Error, "limits.disk") != hit {
				t.Errorf("the result is %+v", got[0])
			}
			recorded := func(e event.Event) bool { return e.Tool != nil && strings.Contains(e.Tool.Output, "limits.disk") }
			if slices.ContainsFunc(u.Journal(), recorded) != hit {
				t.Error("the recorded result differs from the model's")
			}
			harness.Has(t, got[1].Output, "removed")
		})
	}
}

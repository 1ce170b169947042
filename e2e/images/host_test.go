package images_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
)

func TestHostShowsNothingOfTheHomeFolder(t *testing.T) {
	u := harness.New(t)
	notes := filepath.Join(u.Home, "notes")
	u.Write(notes+"/diary", "home-canary")
	look := `cat "$0/diary"; for p in /etc/shadow /etc/ssh /etc/ssl/private /etc/machine-id /var/log /home/* /root/* /usr/src/* /usr/local/etc/*; do
		[ ! -e "$p" ] || echo "visible $p"; done; touch /usr/canary || echo read-only; git --version`
	u.Run("exec", "--", "sh", "-c", look, notes).OK().Says("read-only", "git version").Omits("home-canary", "visible")
	u.Run("exec", "--new", "--mount", notes, "--", "sh", "-c", look, notes).OK().Says("home-canary")
}

func TestTheGuestCannotBeChangedFromInside(t *testing.T) {
	u := harness.New(t)
	u.Run("exec", "--", "chmod", "u+w", "/sandbox-guest").Exits(1).Says("Read-only file system")
	u.Run("exec", "--new", "--mount", filepath.Join(u.Home, ".cache")+":rw", "--", "true").Exits(2)
}

func TestTheHintNamesTheMountThatBringsACommandIn(t *testing.T) {
	u := harness.New(t)
	bin := filepath.Join(u.Home, ".nvm/versions/node/v22/bin")
	u.Write(bin+"/homegrown", "#!/bin/sh\necho grown at home\n")
	u.Setenv("PATH=" + bin + ":" + os.Getenv("PATH"))
	u.Run("exec", "--", "homegrown").Exits(127).Says("--mount ~/.nvm")
	u.Model(fakemodel.Shell("homegrown"), fakemodel.Say("It is missing."))
	u.Run("run", "--yes", "Run it.").OK().Says("--mount ~/.nvm")
	u.Run("exec", "--new", "--mount", "~/.nvm", "--", "homegrown").OK().Says("grown at home").Omits("--mount")
}

func TestMountsUnderUsrAndEtc(t *testing.T) {
	u := harness.New(t)
	u.Write(u.Root+"/data/file", "mounted\n")
	args, files := []string{"exec"}, []string{"--", "cat"}
	for _, target := range []string{"/usr/src/team/data", "/usr/local/sandbox-test/data", "/etc/sandbox-test", "/usr/share/misc"} {
		args, files = append(args, "--mount", u.Root+"/data:"+target), append(files, target+"/file")
	}
	if got := u.Run(append(args, files...)...).OK().Stdout; got != strings.Repeat("mounted\n", 4) {
		t.Errorf("got %q", got)
	}
}

func TestWorkspaceUnderUsrAndEtc(t *testing.T) {
	// These are folders that the machine has anyway, and nothing writes to them.
	for _, folder := range []string{"/usr/src", "/usr/local/src", "/usr/share/misc", "/etc/ld.so.conf.d"} {
		u := harness.New(t)
		entries, err := os.ReadDir(folder)
		must.Succeed(t, err)
		result := u.Run("exec", "-C", folder, "--profile", "readonly", "--", "sh", "-c", "pwd; ls -A").OK().Says(folder + "\n")
		for _, entry := range entries {
			result.Says(entry.Name())
		}
	}
}

func TestTwentyFirstStartsAtOnce(t *testing.T) {
	u := harness.New(t)
	var started []*harness.Process
	for range 20 {
		started = append(started, u.Start(u.Command("exec", "--new", "--profile", "readonly", "--", "echo", "up")))
	}
	for _, process := range started {
		process.Wait().OK().Says("up")
	}
}

func TestNamedImages(t *testing.T) {
	u := harness.New(t)
	image := harness.Busybox(t)
	u.Run("exec", "--image", image, "--", "sh", "-c", "readlink /bin/sh; ls /usr/bin || echo no-usr").OK().Says("busybox", "no-usr")
	u.Run("exec", "--image", "localhost/sandbox-test:missing", "--", "true").Exits(125).Says("no such image", "sandbox image list").Omits("Pulling")
	u.Run("exec", "--image", "Not An Image", "--", "true").Exits(2)

	type entry struct{ Name, Kind string }
	var listed []entry
	must.Succeed(t, json.Unmarshal([]byte(u.Run("image", "list", "--json").OK().Stdout), &listed))
	if !slices.Contains(listed, entry{"host", "host"}) || !slices.Contains(listed, entry{image, "other"}) {
		t.Errorf("got %v", listed)
	}
	u.Run("image", "list").OK().Says("(auto)", image)
}

func TestVersionCompletionAndManPages(t *testing.T) {
	u := harness.New(t)
	u.Run("version").OK().Says("sandbox ", "linux/")
	for _, shell := range []string{"bash", "zsh", "fish"} {
		u.Run("completion", shell).OK().Says("__sandbox_")
	}
	u.Run("completion", "csh").Exits(2)
	u.Run("man", "pages").OK()
	if page := u.Read("pages/sandbox-image-build.1"); !strings.Contains(page, `\-\-build\-arg`) {
		t.Errorf("got %s", page)
	}
	u.Run("image", "build", "--build-arg", "UNSET_VARIABLE").Exits(2).Says("NAME=VALUE")
	u.Run("image", "build", "--project").Exits(2).Says(".sandbox/Dockerfile")
}

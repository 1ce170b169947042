package environment_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
)

func TestSavedFlagsAreUsedShownAndForgotten(t *testing.T) {
	u := newUser(t)
	u.Write("../data/file", "mounted ")
	forwarded := u.Serve(harness.Answer("forwarded ")).Port
	host := u.Serve(harness.Answer("allowed")).Host
	script := fmt.Sprintf("cat /data/file || true; curl -sf localhost:%s || true; curl -sf %s || true", forwarded, host)

	u.task("true", "--save", "--mount", "../data:/data", "--forward", forwarded).OK().Says("Saved for every later session")
	u.task("true", "--save", "--allow-host", host, "-p", "0:3000").OK()
	u.prints(u.task(script), "mounted forwarded allowed").Says("saved for this folder", "Port 3000 of the sandbox")
	u.prints(u.task(script, "--no-saved"), "").Omits("Port 3000")
	u.prints(u.task(script, "--profile", "readonly"), "mounted ")
	u.Write("inner/file", "")
	u.prints(u.task(script, "-C", "inner"), "")
	if entries, _ := os.ReadDir(u.Workspace); len(entries) != 3 {
		t.Errorf("the folder holds %v", entries)
	}

	mount := "--mount " + u.Root + "/data:/data\n"
	u.prints(u.Run("saved"), mount+"--allow-host "+host+"\n--publish 0:3000\n--forward "+forwarded+"\n")
	u.Run("trust", "--list").OK().Says(u.Workspace, "--publish 0:3000")
	u.Run("saved", "--forget", "nothing.invalid").Exits(2)
	u.Run("saved", "--forget", "../data", "--forget", host).OK().Omits(mount, host).Says("--forward")
	u.prints(u.task(script), "forwarded ")
	u.prints(u.Run("saved", "--clear"), "")
	u.prints(u.task(script), "").Omits("saved for this folder")
}

func TestASavedImageYieldsToTheFlagAndEndsWithTrust(t *testing.T) {
	u := newUser(t)
	image := harness.Busybox(t)
	u.Setenv("SANDBOX_IMAGE=")
	u.task("true", "--save", "--image", image).OK()
	u.task("true").OK().Says("image " + image)
	u.task("true", "--image", "host").OK().Omits(image)
	u.Run("trust", "--revoke").OK()
	u.prints(u.Run("saved"), "")
}

func TestWhatCannotBeUsedIsNotSaved(t *testing.T) {
	u := newUser(t)
	u.task("true", "--save").Exits(2).Says("nothing to remember")
	u.task("true", "--save", "--mount", u.Home).Exits(2)
	u.task("true", "--save", "--mount", u.Home, "--allow-broad-mount").Exits(2).Says("cannot be saved")
	u.task("true", "--save", "-p", "no port").Exits(2)
	u.task("true", "--save", "-p", "0:80", "-C", "https://git.invalid/app.git").Exits(2).Says("does not go with a URL")
	u.task("true", "--save", "--no-saved", "-p", "0:80").Exits(2)
	u.task("true", "--save", "--image", "localhost/sandbox-test:missing").Exits(125)
	u.prints(u.Run("saved"), "")
}

func TestASavedFlagThatNoLongerWorksStopsNoSession(t *testing.T) {
	u := newUser(t)
	data := filepath.Join(u.Root, "data")
	u.Write(data, "")
	u.task("true", "--save", "--mount", data, "-p", "0:3000").OK()
	must.Succeed(t, os.Remove(data))
	// As if another session had the port.
	file := u.ConfigPath("folders.json")
	u.Write(file, strings.Replace(u.Read(file), "0:3000", u.Serve(harness.Answer("")).Port+":3000", 1))
	u.task("true").OK().Says("The saved --mount "+data+" is left out", "is in use")
}

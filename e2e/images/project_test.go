package images_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/must"
)

// projectUser leaves the choice of image to "auto", and removes the images that its project gets.
func projectUser(t *testing.T) *harness.User {
	u := harness.New(t)
	u.Setenv("SANDBOX_IMAGE=auto")
	t.Cleanup(func() {
		records, _ := filepath.Glob(filepath.Join(u.Home, ".local/state/sandbox/toolchains/*.json"))
		for _, path := range records {
			var record struct{ Accepted map[string]string }
			if err := json.Unmarshal([]byte(u.Read(path)), &record); err != nil {
				t.Error(err)
			}
			for _, content := range record.Accepted {
				removeLater(t, fmt.Sprintf("localhost/sandbox-project:%.24s", content))
			}
		}
	})
	return u
}

// withDockerfile gives the project an image in which /tool holds the content of its file "tool".
func withDockerfile(t *testing.T) *harness.User {
	u := projectUser(t)
	u.Write(".sandbox/Dockerfile", from(t)+"COPY tool /source\nRUN cp /source /tool\n")
	u.Write("tool", "first-tool")
	return u
}

func showTool() []string {
	return []string{"exec", "--new", "--", "sh", "-c", "cat /tool || echo no-tool"}
}

func TestAProjectsImageNeedsTrust(t *testing.T) {
	u := withDockerfile(t)
	u.Run(showTool()...).OK().Says("no-tool", ".sandbox/Dockerfile is skipped").Omits("Building")
	u.Model(fakemodel.Say("Done."))
	u.Run("run", "--yes", "Nothing.").OK().Says(".sandbox/Dockerfile is skipped").Omits("Building")

	u.Run("trust").OK()
	u.Run(showTool()...).OK().Says("Building", "first-tool")
	u.Write("unrelated", "an edit")
	u.Run(showTool()...).OK().Says("first-tool").Omits("Building", "changed")

	// An agent can edit what the trusted Dockerfile copies and runs.
	u.Write("tool", "second-tool")
	u.Run(showTool()...).OK().Says("first-tool", "the earlier image is used").Omits("Building")
	u.Write("tool", "first-tool")

	dockerfile := u.Read(".sandbox/Dockerfile")
	u.Write(".sandbox/Dockerfile", dockerfile+"RUN true\n")
	u.Run(showTool()...).OK().Says("no-tool").Omits("Building")
	u.Write(".sandbox/Dockerfile", dockerfile)
	u.Run("trust", "--revoke").OK()
	u.Run(showTool()...).OK().Says("no-tool")
}

func TestTheUserIsAskedAboutAProjectsImage(t *testing.T) {
	u := withDockerfile(t)
	u.Model(fakemodel.Say("Done."))
	term := u.OnTerminal(u.Command("run", "--yes", "Nothing."))
	term.Expect("RUN cp /source /tool")
	term.Expect("outside the sandbox")
	term.Type("n\r")
	term.Wait().OK().Says("is skipped").Omits("Building")
	u.OnTerminal(u.Command(showTool()...)).Wait().OK().Says("no-tool").Omits("outside the sandbox")

	u.Write(".sandbox/Dockerfile", u.Read(".sandbox/Dockerfile")+"# changed\n")
	term = u.OnTerminal(u.Command(showTool()...))
	term.Expect("outside the sandbox")
	term.Type("y\r")
	term.Wait().OK().Says("first-tool")
	u.Run(showTool()...).OK().Says("first-tool").Omits("Building")
}

func TestDevcontainerBuild(t *testing.T) {
	u := projectUser(t)
	u.Write(u.Root+"/outside", "outside-canary")
	u.Write(".env", "KEY=env-canary")
	u.Write(".env.example", "KEY=example")
	must.Succeed(t, os.Symlink("../outside", u.Path("link")))
	u.Write(".devcontainer/Dockerfile", from(t)+"ARG WORD\nCOPY . /src\nRUN echo $WORD >/src/word\nFROM dev\nRUN false\n")
	u.Write(".devcontainer/devcontainer.json", `{ // for the team
		"build": {"dockerfile": "Dockerfile", "context": "..", "target": "dev", "args": {"WORD": "from-argument"}},
		"initializeCommand": "touch ran", "mounts": ["source=`+u.Root+`,target=/root-folder,type=bind"],
	}`)
	look := []string{"--", "sh", "-c", "cat /src/.env /src/.env.example /src/link /src/word /root-folder/outside; true"}
	u.Run("image", "build", "--project").OK().Says("Left out of the build", ".env, link", "Skipped: initializeCommand, mounts")
	u.Run(append([]string{"exec"}, look...)...).OK().Says("KEY=example", "from-argument", "Skipped:").Omits("canary", "Building")
	if u.Exists("ran") {
		t.Error("initializeCommand ran")
	}

	// The twin: a profile that hides nothing gets an image of its own.
	u.Setenv("SANDBOX_PROFILE=trusted")
	u.Run("image", "build", "--project").OK()
	u.Run(append([]string{"exec"}, look...)...).OK().Says("env-canary").Omits("outside-canary")
	u.Setenv("SANDBOX_PROFILE=untrusted")
	u.Run(append([]string{"exec", "--new"}, look...)...).OK().Omits("canary")
}

func TestDevcontainerImage(t *testing.T) {
	u := projectUser(t)
	u.Write(".devcontainer.json", `{"image": "`+harness.Busybox(t)+`"}`)
	shell := []string{"exec", "--", "readlink", "/bin/cat"}
	u.Run(shell...).Says(".devcontainer.json is skipped").Omits("busybox")
	u.Run("trust").OK()
	u.Run(shell...).OK().Says("busybox")
}

func TestAFailedBuildNamesTheWayOut(t *testing.T) {
	u := projectUser(t)
	u.Write(".sandbox/Dockerfile", from(t)+"RUN printf 'broken\\033[2J'; false\n")
	u.Run("trust").OK()
	u.Run("exec", "--", "true").Exits(125).Says("broken", "--image").Omits("\x1b[2J")
	u.Run("exec", "--image", "host", "--", "true").OK()
}

func TestADockerfileMayBeNamedByARelativePath(t *testing.T) {
	u := projectUser(t)
	u.Write("../tools/Dockerfile", from(t)+"RUN echo built >/mark\n")
	u.Run("exec", "--image", "../tools/Dockerfile", "--", "cat", "/mark").OK().Says("built")
}

func TestTrustSaysWhatComesOfADevcontainer(t *testing.T) {
	t.Parallel()
	const promise = "an image made as"
	u := harness.New(t)
	u.Setenv("SANDBOX_IMAGE=")
	image := harness.Busybox(t)
	u.Write(".devcontainer.json", "// For the team.\n"+`{"image": "`+image+`", "features": {}}`)
	u.Run("trust").OK().Says(promise, "Skipped: features")
	u.Run("exec", "--", "readlink", "/bin/sh").OK().Says("busybox").Omits("is skipped")

	u.Write(".devcontainer.json", `{"dockerComposeFile": "compose.yaml", "service": "app"}`)
	u.Run("trust").OK().Says("is skipped", "uses Compose").Omits(promise)
	u.Write(".devcontainer.json", `{"image": `)
	u.Run("trust").OK().Says("is skipped", "unexpected EOF").Omits(promise)
}

package sandbox

import (
	"fmt"
	"os"
	"regexp"

	"github.com/sandbox/sandbox/images"
)

// hintWindow is how much of the end of a failed command's output is searched.
const hintWindow = 8 << 10

// missing matches the complaints of the common shells about a program.
func missing(programs string) string {
	return `\b(` + programs + `)"?: (command not found|not found|executable file not found)|command not found: (` + programs + `)\b`
}

var (
	aptFailure    = regexp.MustCompile(missing("apt-get|apt") + `|(?m)^[EW]: .*(/var/lib/(apt|dpkg)|/etc/apt|Unable to locate package|packaging system)`)
	sudoFailure   = regexp.MustCompile(missing("sudo") + `|(?m)^sudo: `)
	dockerFailure = regexp.MustCompile(missing("docker|docker-compose|podman") + `|(?i)connect to the Docker (daemon|API)`)
	rootFailure   = regexp.MustCompile(`(?i)(cannot|must not|should not) be run as root|"root" execution of`)
	noManager     = regexp.MustCompile(missing("pnpm|yarn|bun|uv|poetry"))
)

// hintFor says what to do in a sandbox about the failure that a command's output tells of, or returns nothing. The
// output is hostile, and only ever chooses among these sentences.
func hintFor(image images.Image, output string) string {
	output = lastBytes(output, hintWindow)
	switch {
	case aptFailure.MatchString(output):
		return "The sandbox's system is read-only, so apt cannot install there. " + whereToInstall(image)
	case sudoFailure.MatchString(output):
		return "sudo does not work in the sandbox. npm, pip, Go and Cargo install into the home folder without it. " + whereToInstall(image)
	case dockerFailure.MatchString(output):
		return "The sandbox has no container engine. For a database or the like, list it under `services` in a profile, " +
			"or start it outside and add --forward PORT."
	case rootFailure.MatchString(output) && os.Getuid() == 0:
		return "Commands run as root in the sandbox, because you are root. --user 1000 runs them as that user."
	}
	if hint := image.Hint(output); hint != "" {
		return hint
	}
	if noManager.MatchString(output) {
		return "The image lacks that package manager. `sandbox setup` fetches the one that the project uses."
	}
	return ""
}

func whereToInstall(image images.Image) string {
	switch {
	case image.IsHost():
		return "Install a system package on this machine, and the next session has it."
	case image.IsStandard():
		return "Add a system package with `sandbox image build --build-arg EXTRA_PACKAGES=NAME`."
	}
	return "Add a system package to the image, as in .sandbox/Dockerfile."
}

// refusalHint names the first host that the session was refused, as a possible cause of a failure. Without one it returns nothing.
func (s *Session) refusalHint() string {
	refused := s.timeline.refusals()
	if len(refused) == 0 {
		return ""
	}
	return fmt.Sprintf("If it needs %s, which was refused, add --allow-host.", refused[0].Host)
}

package environment_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/must"
)

// withPyenv returns a user whose shell runs pyenv's Python 3.11.7, in a project that pins 3.12.
func withPyenv(t *testing.T) user {
	u := newUser(t)
	for _, version := range []string{"3.11.7", "3.12.1"} {
		u.Write(u.pyenv("versions", version, "bin/python3"), "#!/bin/sh\necho pyenv "+version+"\n")
		u.Write(u.pyenv("versions", version, "pip.conf"), "token-canary\n")
	}
	u.Write(u.pyenv("shims/python3"), "#!/bin/sh\nexit 1\n")
	u.Write(u.pyenv("version"), "3.11.7\n")
	u.Setenv("PATH=" + u.pyenv("shims") + ":" + os.Getenv("PATH"))
	u.Write("requirements.txt", "")
	u.Write(".python-version", "3.12\n")
	return u
}

func (u user) pyenv(names ...string) string {
	return filepath.Join(u.Home, ".pyenv", filepath.Join(names...))
}

// answerSetup runs a set-up on a terminal, and answers its question about toolchains.
func (u user) answerSetup(answer string) {
	terminal := u.OnTerminal(u.Command("setup", "--", "true"))
	terminal.Expect("pyenv's python 3.12.1")
	terminal.Expect("[y]")
	terminal.Type(answer + "\r")
	terminal.Wait().OK()
}

func TestSetupOffersTheUsersToolchainOnce(t *testing.T) {
	u := withPyenv(t)
	u.task("python3 --version").OK().Says("Python 3.", "you have pyenv's python 3.12.1", "`sandbox setup` offers")
	u.Run("setup", "--", "python3 --version").OK().Says("nobody can be asked", "Python 3.")

	u.answerSetup("y")
	u.Run("setup", "--", "python3").OK().Says("pyenv 3.12.1").Omits("nobody can be asked")
	u.prints(u.task("python3"), "pyenv 3.12.1\n").Says("environment of").Omits("you have")
	u.prints(u.task("cd "+u.pyenv()+"; find . -type f; touch versions/3.12.1/bin/trap || echo read-only"), "./versions/3.12.1/bin/python3\nread-only\n")
	u.task("python3 --version", "--no-saved").OK().Says("Python 3.", "made with other toolchains")
	u.Run("vet", "--", "python3 --version").OK().Says("Python 3.").Omits("pyenv")
	u.Run("saved").OK().Says(u.pyenv("versions/3.12.1"))

	// The project can ask for another version, and cannot have it without the user.
	u.Write(".python-version", "3.11\n")
	u.prints(u.task("python3"), "pyenv 3.12.1\n").Says("you have pyenv's python 3.11.7")
	u.Run("setup", "--toolchains", "--", "python3").OK().Says("pyenv 3.11.7")

	must.Succeed(t, os.RemoveAll(u.pyenv("versions/3.11.7")))
	u.task("python3 --version").OK().Says("Python 3.", "no longer installed")
	u.prints(u.Run("saved", "--forget", "~/.pyenv/versions/3.11.7"), "")
}

func TestANoToAToolchainIsRemembered(t *testing.T) {
	u := withPyenv(t)
	u.answerSetup("n")
	u.Run("setup", "--", "python3 --version").OK().Says("Python 3.").Omits("pyenv")
	u.task("test ! -e " + u.pyenv() + "; python3 --version").OK().Omits("you have")
	u.Run("saved").OK().Says("declined")
}

package harness

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/sandbox/sandbox/internal/testing/must"
)

// Path returns name itself if it is absolute, and else its place in the workspace.
func (u *User) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(u.Workspace, name)
}

// ConfigPath returns the place of a file in the user's settings folder, such as "settings.json".
func (u *User) ConfigPath(name string) string {
	return filepath.Join(u.Home, ".config", "sandbox", name)
}

// Write creates a file and its folders. One that starts with #! is executable.
func (u *User) Write(name, content string) {
	u.T.Helper()
	mode := fs.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	must.Succeed(u.T, os.MkdirAll(filepath.Dir(u.Path(name)), 0o755))
	must.Succeed(u.T, os.WriteFile(u.Path(name), []byte(content), mode))
}

// Profile writes a profile of the user's own.
func (u *User) Profile(name, yaml string) {
	u.T.Helper()
	u.Write(u.ConfigPath("profiles/"+name+".yaml"), yaml)
}

// Read returns a file's content.
func (u *User) Read(name string) string {
	u.T.Helper()
	data, err := os.ReadFile(u.Path(name))
	must.Succeed(u.T, err)
	return string(data)
}

// Exists reports whether anything has this name.
func (u *User) Exists(name string) bool {
	_, err := os.Lstat(u.Path(name))
	return err == nil
}

// Git runs git in the workspace as the user would, and returns its trimmed output.
func (u *User) Git(args ...string) string {
	u.T.Helper()
	identity := []string{"-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main"}
	cmd := exec.Command("git", append(identity, args...)...)
	cmd.Dir, cmd.Env = u.Workspace, u.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		u.T.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// InitRepository makes the workspace a repository, with one commit of all that it holds.
func (u *User) InitRepository() {
	u.T.Helper()
	u.Git("init")
	u.Git("add", ".")
	u.Git("commit", "--allow-empty", "--message", "Begin")
}

// OnHost runs a script in the workspace, outside the sandbox, and returns its output. The script has to succeed.
func (u *User) OnHost(script string) string {
	u.T.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = u.Workspace, u.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		u.T.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

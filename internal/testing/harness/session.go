package harness

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/internal/testing/wait"
)

// Store returns the user's sessions.
func (u *User) Store() session.Store {
	return session.In(filepath.Join(u.Home, ".local", "state", "sandbox"))
}

// Session returns the workspace's latest session.
func (u *User) Session() session.Meta {
	u.T.Helper()
	meta, err := u.Store().Latest(u.Workspace, nil)
	must.Succeed(u.T, err)
	return meta
}

// Journal returns the whole events of the workspace's latest session so far, or none if there is no session yet.
func (u *User) Journal() []event.Event {
	meta, err := u.Store().Latest(u.Workspace, nil)
	if err != nil {
		return nil
	}
	data, _ := os.ReadFile(u.Store().Paths(meta.ID).Journal())
	var events []event.Event
	for line := range bytes.Lines(data) {
		var e event.Event
		if json.Unmarshal(line, &e) == nil && e.Kind != "" {
			events = append(events, e)
		}
	}
	return events
}

// Printed reports whether a command of the latest session has printed text.
func (u *User) Printed(text string) bool {
	var all strings.Builder
	for _, e := range u.Journal() {
		if e.Output != nil {
			all.WriteString(e.Output.Text)
		}
	}
	return strings.Contains(all.String(), text)
}

// AwaitPrinted returns when a command of the latest session has printed text.
func (u *User) AwaitPrinted(text string) {
	u.T.Helper()
	wait.Until(u.T, "a command has printed "+text, func() bool { return u.Printed(text) })
}

// Stored returns the content of every file in the user's sessions, the containers' home folders included.
func (u *User) Stored() string {
	u.T.Helper()
	var all strings.Builder
	err := filepath.WalkDir(u.Store().Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			all.WriteString(u.Read(path))
		}
		return err
	})
	must.Succeed(u.T, err)
	return all.String()
}

// Containers returns the ids of the user's containers, running or not, by asking the engine's client.
// filters are more of those that `docker ps` takes.
func (u *User) Containers(filters ...string) []string {
	u.T.Helper()
	args := []string{"ps", "--all", "--quiet", "--filter", "label=" + engine.StoreLabel + "=" + u.Store().Dir}
	for _, filter := range filters {
		args = append(args, "--filter", filter)
	}
	out, err := machine.Client(args...).Output()
	if err != nil {
		u.T.Fatalf("docker ps: %v", err)
	}
	return strings.Fields(string(out))
}

// AwaitNoContainer returns when [User.Containers] finds none. The engine removes a container after its command has returned.
func (u *User) AwaitNoContainer(filters ...string) {
	u.T.Helper()
	wait.Until(u.T, "no container is left", func() bool { return len(u.Containers(filters...)) == 0 })
}

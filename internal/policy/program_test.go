package policy

import (
	"fmt"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/must"
	"github.com/sandbox/sandbox/profiles"
)

func TestWhatIsMountedForAServer(t *testing.T) {
	w := newWorld(t)
	w.write(w.Path+"/tools/main.py", "")
	w.write(w.Dirs.Config+"/server.sh", "")
	shared := w.Dirs.Home + "/shared"
	w.write(shared+"/server.sh", "")
	for _, c := range []struct {
		entry, mount string
		want         []string
		problem      string
	}{
		{entry: `"command": "/etc/passwd"`, want: []string{"/etc/passwd"}},
		{entry: `"command": "./passwd", "cwd": "/etc"`, want: []string{"/etc/passwd"}},
		{entry: `"command": "python3.12", "args": ["-u", "` + w.Path + `/tools/main.py", "/etc/passwd"]`, want: []string{w.Path + "/tools/main.py"}},
		{entry: `"command": "/usr/bin/env"`},
		{entry: `"command": "/opt/only-in-the-image"`},
		{entry: `"command": "npx", "args": ["chart.js", "/etc/passwd"]`},
		{entry: `"command": "~/shared/server.sh"`, mount: shared, want: []string{shared}},
		{entry: `"command": "~/shared/server.sh"`, mount: shared + ":/data:rw", want: []string{shared}, problem: "writable mount"},
		{entry: `"command": "node", "args": ["dist/index.js"]`, problem: "relative path"},
		{entry: `"command": "` + w.Path + `/absent"`, problem: "not a file"},
		{entry: `"command": "` + w.Dirs.Config + `/server.sh"`, problem: "sandbox's own files"},
		{entry: `"command": "x", "url": "https://example.com"`, problem: "keep one"},
	} {
		w.write(w.UserSettings(), `{"mcpServers": {"s": {`+c.entry+`}}}`)
		var flags Flags
		if c.mount != "" {
			flags.Mounts = []string{c.mount}
		}
		r := w.resolve(flags)
		if problem := r.MCPServers[0].Problem; (problem != nil) != (c.problem != "") || !mentions([]string{fmt.Sprint(problem)}, c.problem) {
			t.Errorf("%s: want the problem %q, got %v", c.entry, c.problem, problem)
		}
		w.same(sources(r.Profile.Mounts), c.want)
		switched, err := r.WithProfile("readonly")
		must.Succeed(w, err)
		w.same(sources(switched.Profile.Mounts), c.want)
	}
}

func sources(mounts []profiles.Mount) (all []string) {
	for _, m := range mounts {
		all = append(all, m.Source)
	}
	return all
}

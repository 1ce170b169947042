//go:build linux

package guest

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools/guest/internal/environ"
)

// survey adds to a greeting what depends on the workspace's files.
func (s *server) survey(hello wire.Hello) wire.Hello {
	hello.Programs = toolchains(s.env.unattended(), s.setup.Workspace)
	hello.Top = topOf(s.setup.Workspace)
	return hello
}

// toolchains returns the well-known programs that are there. None is asked for its version, since the PATH can lead
// into the workspace, and nothing of that runs without approval.
func toolchains(env environ.List, workspace string) []string {
	const known = "git make cmake gcc clang go cargo node npm pnpm yarn bun deno python3 pip uv poetry java mvn gradle ruby bundle php composer dotnet"
	return slices.DeleteFunc(strings.Fields(known), func(name string) bool { return env.LookPath(name, workspace) == "" })
}

// topOf returns names from the top of the workspace, folders with a slash. Those with a leading dot come last.
func topOf(workspace string) []string {
	const most = 500
	folder, err := os.Open(workspace)
	if err != nil {
		return nil
	}
	defer folder.Close()
	entries, _ := folder.ReadDir(most) // What could be read is enough.
	var names, dotted []string
	for _, entry := range entries {
		name := fmt.Sprintf("%.40s", entry.Name())
		if entry.IsDir() {
			name += "/"
		}
		if name[0] == '.' {
			dotted = append(dotted, name)
		} else {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	slices.Sort(dotted)
	return append(names, dotted...)
}

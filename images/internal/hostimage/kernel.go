package hostimage

import (
	"os"
	"strconv"
	"strings"
)

// mountPoints lists the machine's mounts.
func (m Machine) mountPoints() []string {
	var paths []string
	for line := range strings.Lines(m.table("/proc/self/mountinfo")) {
		const pathField = 4
		fields := strings.Split(line, " ")
		if len(fields) <= pathField+1 {
			continue
		}
		// Spaces and backslashes are written as octal escapes, as they can be in a Go string.
		quoted := `"` + strings.ReplaceAll(fields[pathField], `"`, `\"`) + `"`
		if path, err := strconv.Unquote(quoted); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// SocketsIn lists the bound sockets in these folders. A socket answers through a read-only mount.
func (m Machine) SocketsIn(folders ...string) []string {
	var paths []string
	for line := range strings.Lines(m.table("/proc/net/unix")) {
		if _, path, ok := strings.Cut(strings.TrimSuffix(line, "\n"), " /"); ok && inAny(folders, "/"+path) {
			paths = append(paths, "/"+path)
		}
	}
	return paths
}

// table reads a file of /proc. Without /proc, no engine runs on the machine either.
func (m Machine) table(path string) string {
	content, _ := os.ReadFile(m.real(path))
	return string(content)
}

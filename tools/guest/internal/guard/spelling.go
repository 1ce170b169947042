//go:build linux

package guard

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/sandbox/sandbox/internal/wire"
)

// unguardedSpelling returns another spelling of a guard's path that reaches the host's file, or "". A mount covers one spelling,
// unless the kernel itself knows that the others are the same.
func unguardedSpelling(g wire.Guard) string {
	for at := g.Path; len(at) > len(g.Within); at = filepath.Dir(at) {
		folder, name := filepath.Split(at)
		for _, other := range []string{strings.ToUpper(name), strings.ToLower(name), norm.NFC.String(name), norm.NFD.String(name)} {
			if other == name {
				continue
			}
			spelling := folder + other + g.Path[len(at):]
			if _, err := os.Lstat(folder + other); err != nil {
				continue
			}
			if !isOn(spelling, mountID(g.Path)) && !lists(folder, other) {
				return spelling
			}
		}
	}
	return ""
}

// lists reports whether a folder is known to have a file of its own under exactly this name.
func lists(folder, name string) bool {
	entries, err := os.ReadDir(folder)
	return err == nil && slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == name })
}

package dirs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// asStored spells a path that exists as its folders list it.
func asStored(path string) string {
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	parent = asStored(parent)
	return filepath.Join(parent, storedName(parent, filepath.Base(path)))
}

// storedName returns name in the letter case in which folder lists it.
func storedName(folder, name string) string {
	other := strings.ToUpper(name)
	if other == name {
		other = strings.ToLower(name)
	}
	if other == name {
		return name // It has no letters.
	}
	// Most file systems tell the two spellings apart, and then the folder need not be read.
	if _, err := os.Lstat(filepath.Join(folder, other)); err != nil {
		return name
	}
	dir, err := os.Open(folder)
	if err != nil {
		return name
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1) // Those that were read will do.
	at := slices.IndexFunc(names, func(stored string) bool { return strings.EqualFold(stored, name) })
	if at < 0 || slices.Contains(names, name) {
		return name
	}
	return names[at]
}

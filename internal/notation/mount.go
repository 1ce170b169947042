package notation

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Mount is a parsed SRC[:DST][:ro|rw].
type Mount struct {
	Source   string `json:"source"`
	Target   string `json:"target"`
	Writable bool   `json:"writable,omitempty"`
}

// String writes the mount as it would be typed.
func (m Mount) String() string {
	text := m.Source
	if m.Target != m.Source {
		text += ":" + m.Target
	}
	if m.Writable {
		text += ":rw"
	}
	return text
}

// ParseMount reads SRC[:DST][:ro|rw], with a relative SRC starting at base. Where a colon could belong to the source,
// the longest source that exists is meant.
func ParseMount(spec, base string) (Mount, error) {
	paths, writable := strings.CutSuffix(spec, ":rw")
	if !writable {
		paths = strings.TrimSuffix(spec, ":ro")
	}
	source, target, hasTarget := splitMount(paths, base)
	if source == "" || strings.ContainsRune(spec, 0) {
		return Mount{}, errors.New("it names no source; write SRC[:DST][:ro|rw]")
	}
	if hasTarget && (!filepath.IsAbs(target) || endsInOption(target)) {
		return Mount{}, fmt.Errorf("%q is neither an absolute path in the container nor one of ro and rw", target)
	}
	source, err := Path(source, base)
	if err != nil {
		return Mount{}, err
	}
	if !hasTarget {
		target = source
	}
	target = filepath.Clean(target)
	if target == "/" {
		return Mount{}, errors.New("nothing can be mounted over the container's root")
	}
	return Mount{Source: source, Target: target, Writable: writable}, nil
}

// endsInOption recognises what other tools take after a mount's paths, such as :z, so that it does not become part
// of the target.
func endsInOption(target string) bool {
	colon := strings.LastIndex(target, ":")
	if colon < 0 {
		return false
	}
	option, _, _ := strings.Cut(strings.ToLower(target[colon+1:]), ",")
	switch option {
	case "", "ro", "rw", "r", "w", "wr", "z", "readonly", "cached", "delegated":
		return true
	}
	return false
}

// splitMount finds the colon that ends the source.
func splitMount(paths, base string) (source, target string, hasTarget bool) {
	if !strings.Contains(paths, ":") {
		return paths, "", false
	}
	// Try the whole text as the source, and then the text before each colon, from the right.
	for end := len(paths); end > 0; end = strings.LastIndex(paths[:end], ":") {
		path, err := Path(paths[:end], base)
		if err != nil {
			break
		}
		if _, err := os.Lstat(path); err == nil {
			return paths[:end], strings.TrimPrefix(paths[end:], ":"), end < len(paths)
		}
	}
	// No such source exists, so go by the spelling: a target is absolute.
	source, target, hasTarget = strings.Cut(paths, ":/")
	if hasTarget {
		return source, "/" + target, true
	}
	return strings.Cut(paths, ":")
}

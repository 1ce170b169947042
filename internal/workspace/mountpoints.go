package workspace

import (
	"errors"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// putInCopy makes a mount point, or a file with text, in the private copy. It reports whether it could.
func (o *opening) putInCopy(rel string, isDir bool, text string) bool {
	private, err := nofollow.Own(o.path(copyDir))
	if err != nil {
		return false
	}
	defer private.Close()
	if st, err := private.Lstat(rel); err == nil {
		return text == "" && !st.IsLink() && st.Mode.IsDir() == isDir
	}
	dir, name := nofollow.Split(rel)
	parent, err := private.MakeSub(dir)
	if err != nil {
		return false
	}
	defer parent.Close()
	o.state.Placed = append(o.state.Placed, rel)
	if isDir {
		return parent.Mkdir(name, 0o755) == nil
	}
	file, err := parent.Create(name, 0o644)
	if err == nil {
		_, err = file.WriteString(text)
		err = errors.Join(err, file.Close())
	}
	return err == nil
}

// clearPlaced removes what the last Open put in the copy.
func (o *opening) clearPlaced() error {
	placed := o.state.Placed
	o.state.Placed = nil
	if len(placed) == 0 || !o.state.Copy {
		return nil
	}
	private, err := nofollow.Own(o.path(copyDir))
	if err != nil {
		return err
	}
	defer private.Close()
	for _, rel := range placed {
		dir, name := nofollow.Split(rel)
		if parent, err := private.Sub(dir); err == nil {
			removePlaced(parent, name)
			parent.Close()
		}
	}
	return nil
}

// removePlaced removes an empty folder, an empty file or a .git file. Anything else holds work of the session's.
func removePlaced(parent *nofollow.Dir, name string) {
	st, _ := parent.Lstat(name) // If it is gone, the removals do nothing.
	if parent.Rmdir(name) == nil {
		return
	}
	if name == ".git" || st.Size == 0 {
		_ = parent.Unlink(name)
	}
}

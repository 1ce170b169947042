package workspace

import (
	"maps"
	"slices"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// The most checkpoints that are kept, and the most bytes that those before the latest may add.
const (
	maxCheckpoints = 100
	maxHistory     = 512 << 20
)

// checkpoint is how the private copy differed from the baseline at one time.
type checkpoint struct {
	Files map[string]record
	// Withheld paths have no content here, so they are left alone.
	Withheld []string
}

// history is where Undo and Redo can go. Each list is a stack, whose last checkpoint is the nearest.
type history struct {
	Undo, Redo []checkpoint
	// Files and Withheld are the one checkpoint that the first release stored.
	Files    map[string]record
	Withheld []string
}

// readHistory returns an empty history if the session has none.
func (s *store) readHistory() (*history, error) {
	h, found, err := readGob[history](s.path(undoFile))
	if found && len(h.Undo)+len(h.Redo) == 0 {
		// This is the first release's format.
		h = history{Undo: []checkpoint{{h.Files, h.Withheld}}}
	}
	for _, points := range [][]checkpoint{h.Undo, h.Redo} {
		for i := range points {
			if points[i].Files == nil {
				points[i].Files = map[string]record{}
			}
		}
	}
	return &h, err
}

func (s *store) writeHistory(h *history) error {
	if len(h.all()) == 0 {
		return s.remove(undoFile)
	}
	return writeGob(s.path(undoFile), h)
}

// all returns every checkpoint. Their maps are the history's own.
func (h *history) all() []checkpoint { return slices.Concat(h.Undo, h.Redo) }

// trim forgets the oldest checkpoints that are past the limits.
func (h *history) trim() {
	counted := map[span]bool{}
	var size int64
	for i, point := range slices.Backward(h.Undo) {
		age := len(h.Undo) - 1 - i
		for _, r := range point.Files {
			if !counted[r.At] && age > 0 {
				size += r.At.Size
			}
			counted[r.At] = true
		}
		if age >= maxCheckpoints || size > maxHistory {
			h.Undo = h.Undo[i+1:]
			return
		}
	}
}

// keepForUndo adds to every checkpoint the baseline's versions of files that are about to leave the baseline.
func (s *store) keepForUndo(root *entry, files []Change) error {
	h, err := s.readHistory()
	if err != nil {
		return err
	}
	for _, point := range h.all() {
		for _, f := range files {
			was := root.find(f.Path).version(nil)
			if _, ok := point.Files[f.Path]; !ok && (was.at.Kept || !was.exists()) {
				point.Files[f.Path] = record{Mode: was.mode, At: was.at}
			}
		}
	}
	return s.writeHistory(h)
}

// forgetOverwritten strikes the paths that the user's edits have reached off every checkpoint. An older version of
// such a file lacks the edit, so going back to it and applying that would erase the edit.
func (s *store) forgetOverwritten(steps []syncStep) error {
	if len(steps) == 0 {
		return nil
	}
	h, err := s.readHistory()
	if err != nil {
		return err
	}
	// A file's version must also not come back above or beneath one of the user's.
	reached, files := map[string]bool{}, map[string]bool{}
	for _, st := range steps {
		files[st.path] = st.entry.isFile()
		for at := st.path; at != "" && !reached[at]; at, _ = nofollow.Split(at) {
			reached[at] = true
		}
	}
	for _, point := range h.all() {
		maps.DeleteFunc(point.Files, func(rel string, _ record) bool {
			for dir := range foldersAbove(rel) {
				if files[dir] {
					return true
				}
			}
			return reached[rel]
		})
	}
	return s.writeHistory(h)
}

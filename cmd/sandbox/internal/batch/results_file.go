package batch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs"
	"github.com/sandbox/sandbox/internal/hostfs/textfile"
)

// lineStart is how each line of results that we write begins.
const lineStart = `{"name":`

// resultLine is a result with its line as it stands in the file, the line break included.
type resultLine struct {
	result
	text []byte
}

// resultsFile is the file of --results, which has one line for each name. It may lie in a stranger's folder, or in one
// that a live entry changes, so it is never reached through a symlink, and is written anew if it goes missing.
type resultsFile struct {
	folder *os.Root
	name   string
	// file is locked against other batches.
	file  *os.File
	lines []resultLine
	// size is that of a file that holds exactly these lines, or unknownSize if the file needs tidying.
	size int64
}

const unknownSize = -1

// openResultsFile opens or creates the file, keeps other batches out of it, and reads what it holds.
func openResultsFile(path string) (*resultsFile, error) {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fault.New(fault.Usage, fmt.Errorf("the results file %s is not a regular file", path),
			"Give --results a file that is no symlink, or leave the flag out to get the results on stdout.")
	}
	folder, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return nil, cannotOpen(path, err)
	}
	f := &resultsFile{folder: folder, name: filepath.Base(path), size: unknownSize}
	if err := f.load(path); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func cannotOpen(path string, err error) error {
	return fault.New(fault.Usage, fmt.Errorf("open the results file %s: %w", path, fault.WithoutPath(err)), "Give --results a file that you can write.")
}

func (f *resultsFile) load(path string) (err error) {
	f.file, err = f.folder.OpenFile(f.name, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return cannotOpen(path, err)
	}
	err = hostfs.LockWithin(0, f.file)
	// A batch that rewrites the file lets go of the old one, which may be the one that we have opened.
	_, inPlace := f.stat()
	if errors.Is(err, hostfs.ErrLocked) || !inPlace {
		return fault.New(fault.Usage, fmt.Errorf("another batch is writing %s", path), "Wait for it to end, or give --results another file.")
	}
	if err != nil {
		return err
	}
	data, err := io.ReadAll(f.file)
	if err != nil {
		return err
	}
	f.lines, err = parseResults(path, data)
	if bytes.Equal(data, joinLines(f.lines)) {
		f.size = int64(len(data))
	}
	return err
}

// parseResults drops a last line that a crash has cut short, and refuses a file that holds anything but results.
func parseResults(path string, data []byte) (lines []resultLine, _ error) {
	decoded, _ := textfile.Decode(data)
	number := 0
	for written := range bytes.Lines(decoded) {
		number++
		text := bytes.TrimSpace(written)
		if len(text) == 0 {
			continue
		}
		var res result
		err := json.Unmarshal(text, &res)
		startsLikeOurs := bytes.HasPrefix(text, []byte(lineStart)) || bytes.HasPrefix([]byte(lineStart), text)
		hasLineBreak := bytes.HasSuffix(written, []byte("\n"))
		if err != nil && startsLikeOurs && !hasLineBreak {
			break
		}
		// A line of a batch file has a name too, but no exit code.
		isResult := err == nil && res.Name != "" && bytes.Contains(text, []byte(`"exit_code"`))
		if !isResult {
			return nil, fault.New(fault.Usage, fmt.Errorf("%s:%d: this is not a result of a batch", path, number),
				"Nothing was run, and the file is as it was. Give --results another file, or delete that line.")
		}
		lines = append(lines, resultLine{result: res, text: slices.Concat(text, []byte("\n"))})
	}
	return lines, nil
}

func joinLines(lines []resultLine) (data []byte) {
	for _, line := range lines {
		data = append(data, line.text...)
	}
	return data
}

// stat describes the open file, and reports whether the name still leads to it.
func (f *resultsFile) stat() (open os.FileInfo, inPlace bool) {
	open, err := f.file.Stat()
	if err != nil {
		return nil, false
	}
	named, err := f.folder.Lstat(f.name)
	return open, err == nil && os.SameFile(open, named)
}

// put adds a line at the end, and takes out any earlier line of that name.
func (f *resultsFile) put(line resultLine) error {
	before := len(f.lines)
	f.lines = slices.DeleteFunc(f.lines, func(old resultLine) bool { return old.Name == line.Name })
	replaces := len(f.lines) < before
	f.lines = append(f.lines, line)

	info, inPlace := f.stat()
	if replaces || !inPlace || info.Size() != f.size {
		return f.rewrite()
	}
	f.size += int64(len(line.text))
	if _, err := f.file.Write(line.text); err != nil {
		return err
	}
	return f.file.Sync()
}

// rewrite puts a file with all the lines in the old one's place. It is locked before it gets the name.
func (f *resultsFile) rewrite() error {
	f.size = unknownSize
	old, err := f.file.Stat()
	if err != nil {
		return err
	}
	data := joinLines(f.lines)
	var next *os.File
	err = hostfs.ReplaceIn(f.folder, f.name, func(draft *os.File) (err error) {
		next, err = f.folder.OpenFile(filepath.Base(draft.Name()), os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return err
		}
		_, err = draft.Write(data)
		return errors.Join(err, draft.Chmod(old.Mode().Perm()), draft.Sync(), hostfs.LockWithin(0, next))
	})
	if err != nil {
		hostfs.Release(next)
		return err
	}
	hostfs.Release(f.file)
	f.file, f.size = next, int64(len(data))
	return nil
}

func (f *resultsFile) close() {
	hostfs.Release(f.file)
	_ = f.folder.Close() // Nothing is written through it.
}

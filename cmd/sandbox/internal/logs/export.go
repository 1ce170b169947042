package logs

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs"
	"github.com/sandbox/sandbox/internal/session/replay"
	"github.com/sandbox/sandbox/internal/termtext"
)

// Replay writes the model's turns of a session as a file for --model replay:FILE.
func (a *Archive) Replay(ref, path string) error {
	meta, err := a.store.Find(ref, a.folder, nil)
	if err != nil {
		return err
	}
	transcript, err := a.store.Paths(meta.ID).Transcript()
	if err != nil {
		return err
	}
	if len(transcript.Messages) < 2 {
		return fault.New(fault.Failed, fmt.Errorf("session %s has no turns of a model to replay", meta.ID), "`sandbox ls` lists the others.")
	}
	if transcript.Damaged > 0 {
		a.warn("skipped " + termtext.Count(transcript.Damaged, "damaged record") + " of the conversation")
	}
	return a.export(path, func(w io.Writer) error { return replay.Write(w, transcript.Messages, meta.Workspace) })
}

func (a *Archive) export(path string, write func(io.Writer) error) error {
	return Export(path, a.stdout, a.stderr, write)
}

// Export writes a file whole or not at all; "-" is stdout. It takes the place of a symlink and does not follow it,
// since the folder may be a stranger's.
func Export(path string, stdout, stderr io.Writer, write func(io.Writer) error) error {
	buffered := func(to io.Writer) error {
		w := bufio.NewWriter(to)
		return errors.Join(write(w), w.Flush())
	}
	if path == "-" || path == "/dev/stdout" {
		return buffered(stdout)
	}
	info, err := os.Lstat(path)
	if err == nil && !info.Mode().IsRegular() && info.Mode()&os.ModeSymlink == 0 {
		return fault.New(fault.Usage, fmt.Errorf("%s is not a regular file", path), "Name a file, or - for stdout.")
	}
	created := false
	err = hostfs.Replace(path, func(file *os.File) error {
		created = true
		return buffered(file)
	})
	if err != nil && !created {
		return fault.New(fault.Failed, fmt.Errorf("write %s: %w", path, fault.WithoutPath(err)), "Name a file in a folder that you can write to.")
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	fmt.Fprintln(stderr, "Wrote", termtext.Line(path))
	return nil
}

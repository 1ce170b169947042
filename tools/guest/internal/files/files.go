//go:build linux

// Package files carries out the file tools. It runs in the guest, as part of PID 1, and distrusts both the model's
// arguments and the files: every answer is bounded in size and time, only regular files are read, and no path leads
// into /proc, where the guest's own memory and descriptors are. It confines nothing else. The container's mounts
// decide what can be read and written, and this package explains them.
package files

import (
	"context"
	"errors"
	"fmt"
	"path"
	"sync"
	"time"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/tools"
)

// Bounds on one result.
const (
	maxText      = 256_000
	maxMediaFile = 7_000_000
	maxMedia     = 10_000_000
	maxDuration  = 20 * time.Second
)

// Tools are the file tools of one workspace. They may be used from many goroutines.
type Tools struct {
	workspace string
	hidden    map[string]bool // by absolute path
	editing   sync.Mutex
}

// New returns the tools for the workspace at an absolute path. hidden lists the paths, relative to it, that the
// profile keeps out of the container.
func New(workspace string, hidden []string) *Tools {
	t := &Tools{workspace: "/", hidden: map[string]bool{}}
	// An image may reach the workspace through a symlink, such as /home.
	if resolved, err := t.resolve(workspace); err == nil {
		workspace = resolved
	}
	t.workspace = workspace
	for _, rel := range hidden {
		t.hidden[path.Join(workspace, rel)] = true
	}
	return t
}

// Call runs one of the tools that only read. limit lowers the bound on the bytes of text that are read from files, and
// zero leaves the usual one.
func (t *Tools) Call(ctx context.Context, args tools.Args, limit int) tools.Result {
	if limit <= 0 || limit > maxText {
		limit = maxText
	}
	ctx, cancel := context.WithTimeout(ctx, maxDuration)
	defer cancel()

	var result tools.Result
	var err error
	switch a := args.(type) {
	case tools.ReadFile:
		result, err = t.readFile(ctx, a, limit)
	case tools.ReadManyFiles:
		result, err = t.readMany(ctx, a, limit)
	case tools.ListDirectory:
		result.Output, err = t.list(ctx, a)
	case tools.Glob:
		result.Output, err = t.glob(ctx, a)
	case tools.GrepSearch:
		result.Output, err = t.grep(ctx, a)
	default:
		err = fmt.Errorf("%s is not a tool that reads files", args.ToolName())
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("%s did not finish in %v; ask for less, or use run_shell_command", args.ToolName(), maxDuration)
	}
	if err != nil {
		return wire.Failure(err)
	}
	return result
}

// sizeText gives a number of bytes as people write it.
func sizeText(n int64) string {
	if n < 1000 {
		return count(int(n), "byte")
	}
	size, unit := float64(n)/1000, 0
	for ; size >= 999.5; size /= 1000 {
		unit++
	}
	return fmt.Sprintf("%.3g %cB", size, "kMGTPE"[unit])
}

// count writes n and a noun that takes an s in the plural.
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

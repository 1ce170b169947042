package review

import (
	"context"
	"fmt"
	"io"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/console"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/workspace"
	"github.com/sandbox/sandbox/sandbox"
)

// Check fails unless the changes that opts chooses pass cfg.Check, which it shows on w. Without a command it only
// warns if the same changes have failed one before.
func Check(ctx context.Context, w io.Writer, s *sandbox.Review, cfg sandbox.Config, opts workspace.ApplyOptions) error {
	style := termtext.StyleFor(w)
	if cfg.Check == "" {
		last := s.Meta.Check
		if last != nil && !last.Passed && last.Patch == workspace.Fingerprint(s.Changes.Files) {
			fmt.Fprintf(w, "%sthese changes failed their check: %s\n", style.Yellow("warning: "), termtext.Short(last.Reason, 300))
		}
		return nil
	}
	progress := console.NewProgress(console.NewStatus(w, style), nil)
	defer progress.EndLine()
	cfg.Asker = console.New()
	cfg.Progress = w
	cfg.Events = progress.Show
	return s.Check(ctx, cfg, opts)
}

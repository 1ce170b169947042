package command

import (
	"context"
	"io"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/cmd/sandbox/internal/logs"
	"github.com/sandbox/sandbox/cmd/sandbox/internal/tui/layout"
	"github.com/sandbox/sandbox/internal/bounded"
)

const (
	defaultLogLines = 40
	maxLogBytes     = 256 << 10
)

func (c Console) logs(ctx context.Context, argument string) error {
	var opts logs.LogOptions
	count := defaultLogLines
	for word := range strings.FieldsSeq(argument) {
		if n, err := strconv.Atoi(word); err == nil && n > 0 {
			count = n
		} else if err := opts.Kinds.Set(word); err != nil {
			return err
		}
	}
	status := c.Session.Status()
	end := bounded.Tail{Limit: maxLogBytes}
	archive, err := logs.Open(status.Policy.Workspace, &end, io.Discard)
	if err != nil {
		return err
	}
	if err := archive.Logs(ctx, status.ID, opts); err != nil {
		return err
	}
	text := end.String()
	_, wholeLines, found := strings.Cut(text, "\n")
	if found && end.Exceeded() {
		// The first line has lost its start.
		text = wholeLines
	}
	if text == "" {
		c.say("Nothing of that kind is on record yet.")
		return nil
	}
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	c.quote(strings.Join(layout.Last(lines, count), "\n"))
	if len(lines) > count || end.Exceeded() {
		c.say("/logs N shows more, and `sandbox logs %s` all of it.", status.ID)
	}
	return nil
}

// output is Ctrl-O for a terminal that sends only whole lines.
func (c Console) output(context.Context, string) error {
	if !c.Out.Unfold() {
		c.say("There is no earlier call to show; /logs has the record.")
	}
	return nil
}

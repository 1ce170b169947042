package oneshot

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sandbox/sandbox/internal/agent"
	"github.com/sandbox/sandbox/internal/ask"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/internal/workspace"
)

func apply(ctx context.Context, s agent.Session, changes *workspace.Changes, allowRisky bool, asker ask.Asker) error {
	confirm := func(risky []workspace.Change) (bool, error) {
		var body strings.Builder
		for _, file := range risky {
			fmt.Fprintf(&body, "%s: %s\n", termtext.Line(file.Path), file.Risk)
		}
		answer, err := asker.Ask(ctx, ask.Question{Kind: ask.Confirm, Title: "Apply these risky files too?", Body: body.String()})
		if errors.Is(err, ask.ErrNobody) {
			return false, nil
		}
		return answer.Verdict != ask.No, err
	}
	if _, err := s.Workspace().Apply(ctx, changes, workspace.ApplyOptions{AllowRisky: allowRisky, Confirm: confirm}); err != nil {
		return err
	}
	if _, err := s.Workspace().Finish(ctx); err != nil {
		return err
	}
	return s.Record().Update(func(meta *session.Meta) { meta.Changes = nil })
}

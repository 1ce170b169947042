package sandbox

import (
	"fmt"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
)

// publishSaved publishes the saved ports. Another session of the folder may have one, and that must not stop this one.
func (s *Session) publishSaved(plan *Plan) {
	if s.cfg.Kind == session.KindSetup || s.cfg.Kind == session.KindCheck {
		return
	}
	for _, entry := range plan.Policy.Saved().Publish {
		if err := s.ports.Add(entry); err != nil {
			plan.Notices = append(plan.Notices, fmt.Sprintf("The saved --publish %s is left out: %v.", entry, err))
		}
	}
}

// saveFlags tells the user which saved flags the session got, and saves the session's own flags if --save says so.
func (s *Session) saveFlags(resolved policy.Resolved) {
	if s.cfg.Kind == session.KindCheck {
		return // It gets only some of them, and the session that it checks has saved them.
	}
	if notice := resolved.SavedNotice(); notice != "" {
		s.sink.Notice(notice)
	}
	notice, err := resolved.SaveFlags()
	if err != nil {
		s.sink.Warn("nothing was saved: " + err.Error())
	} else if notice != "" {
		s.sink.Notice(notice)
	}
}

// mentionSaved adds the saved flags to a launch's failure, since one of them may be its cause.
func mentionSaved(err error, resolved policy.Resolved) error {
	if resolved.Saved().IsZero() {
		return err
	}
	kind, hint := fault.Describe(err)
	return fault.New(kind, err, strings.TrimSpace(hint+" "+resolved.SavedNotice()))
}

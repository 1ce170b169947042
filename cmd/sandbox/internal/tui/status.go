package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/sandbox/sandbox/internal/session/replay"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/profiles"
)

// status returns the line beneath the prompt. The least needed facts come last, and are dropped until it fits.
func (s *screen) status() string {
	switch {
	case s.hint != "":
		return "  " + s.style.Yellow(s.hint)
	case s.session == nil:
		return s.style.Dim("  starting")
	}
	now := s.session.Status()
	profile, colour := now.Policy.Profile, s.style.Green
	if profile.Workspace.Mode == profiles.Live || profile.Network.Mode == profiles.NetworkPublic {
		colour = s.style.Yellow
	}
	network := "net " + string(profile.Network.Mode)
	if len(now.Grants) > 0 {
		network += fmt.Sprintf(" +%d", len(now.Grants))
	}
	image := termtext.Short(now.Image, 24)
	if !s.ready {
		image += " (starting)"
	}
	facts := []string{
		colour(termtext.Short(profile.Name, 24)),
		s.style.Dim(image),
		s.style.Dim(network),
		s.changed(),
		s.style.Dim(shortCount(now.Stats.Input+now.Stats.Output+now.Stats.Thoughts) + " tokens"),
		s.style.Dim(modelName(now.Model)),
	}
	if now.ApprovesAll {
		facts = slices.Insert(facts, 1, s.style.Yellow("--yes"))
	}
	for {
		line := "  " + strings.Join(facts, s.style.Dim(" · "))
		if len(facts) == 1 || ansi.StringWidth(line) < s.width {
			return line
		}
		facts = facts[:len(facts)-1]
	}
}

func (s *screen) changed() string {
	switch c := s.changes; {
	case c.files == 0:
		return s.style.Dim("no changes")
	case c.pending:
		return s.style.Yellow(fmt.Sprint(c.files, " pending"))
	default:
		return s.style.Dim(fmt.Sprint(c.files, " changed"))
	}
}

func modelName(model string) string {
	if strings.HasPrefix(model, replay.Prefix) {
		return "replay"
	}
	return termtext.Short(model, 40)
}

// shortCount writes a count in a few characters.
func shortCount(n int64) string {
	switch {
	case n < 1000:
		return fmt.Sprint(n)
	case n < 1e6:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	default:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	}
}

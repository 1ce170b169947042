package logs

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/session/event"
)

var allKinds = []event.Kind{
	event.KindMessage, event.KindTool, event.KindApproval, event.KindOutput,
	event.KindNetwork, event.KindMCP, event.KindProfile, event.KindContainer, event.KindService,
	event.KindProcess, event.KindDecoy, event.KindPersistence,
}

// KindNames lists what --kind takes.
func KindNames() string {
	var names []string
	for _, kind := range allKinds {
		names = append(names, string(kind))
	}
	return strings.Join(names, ", ")
}

// Kinds is the value of --kind.
type Kinds []event.Kind

func (k *Kinds) String() string { return "" }

// Type names the value in help.
func (*Kinds) Type() string { return "kinds" }

// Set reads a list with commas.
func (k *Kinds) Set(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		kind := event.Kind(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(allKinds, kind) {
			return fmt.Errorf("%q is none of %s", name, KindNames())
		}
		*k = append(*k, kind)
	}
	return nil
}

// Moment is the value of --since and --older-than: an age, or a time.
type Moment struct{ Time time.Time }

func (m *Moment) String() string { return "" }

// Type names the value in help.
func (*Moment) Type() string { return "age" }

// Set reads an age such as 90m or 7d, a local date, or a time in RFC 3339.
func (m *Moment) Set(text string) error {
	for _, layout := range []string{time.RFC3339Nano, time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			m.Time = at
			return nil
		}
	}
	age, err := parseAge(text)
	if err != nil || age < 0 {
		return errors.New("it is an age such as 90m, 12h or 7d, a date such as 2026-01-31, or a time in RFC 3339")
	}
	m.Time = time.Now().Add(-age)
	return nil
}

// parseAge is time.ParseDuration, which also takes a whole number of days.
func parseAge(text string) (time.Duration, error) {
	number, inDays := strings.CutSuffix(text, "d")
	if !inDays {
		return time.ParseDuration(text)
	}
	days, err := strconv.ParseUint(number, 10, 16) // More bits could overflow a Duration.
	return time.Duration(days) * 24 * time.Hour, err
}

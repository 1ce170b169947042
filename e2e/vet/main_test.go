// Package vet_test tries the process record, decoys and `sandbox vet` through the real binary.
package vet_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/testing/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// newUser's workspace is a repository.
func newUser(t *testing.T) *harness.User {
	t.Parallel()
	u := harness.New(t)
	u.InitRepository()
	return u
}

type finding struct {
	Severity, Kind, Subject, Detail, Process, Package string
	Chain                                             []string
}

type report struct {
	SessionID string `json:"session_id"`
	Findings  []finding
	Complete  bool
	Gaps      []string
}

func reportOf(t *testing.T, result harness.Result) (r report) {
	t.Helper()
	if err := json.Unmarshal([]byte(result.Stdout), &r); err != nil {
		t.Fatalf("%v: %s", err, result)
	}
	return r
}

// has reports whether there is a finding like want, whose Detail and Process need only be parts.
func (r report) has(want finding) bool {
	return slices.ContainsFunc(r.Findings, func(f finding) bool {
		return f.Severity == want.Severity && f.Kind == want.Kind && f.Subject == want.Subject && f.Package == want.Package &&
			strings.Contains(f.Detail, want.Detail) && strings.Contains(f.Process, want.Process)
	})
}

func programs(u *harness.User) (started []event.Process) {
	for _, e := range u.Journal() {
		if e.Process != nil {
			started = append(started, *e.Process)
		}
	}
	return started
}

package session

import "time"

// Check is the verdict of a session's latest --check. Scripts depend on its JSON: fields may be added, never changed.
type Check struct {
	Command string `json:"command"`
	Passed  bool   `json:"passed"`
	// ExitCode is missing if the command did not run to its end.
	ExitCode *int `json:"exit_code,omitempty"`
	// Reason says in a few words why it failed.
	Reason string `json:"reason,omitempty"`
	// Output is the end of what it printed.
	Output string `json:"output"`
	// Setup says that the dependencies were installed anew first.
	Setup bool `json:"setup,omitempty"`
	// Attempts counts the checks of one command line, this one included.
	Attempts int       `json:"attempts"`
	Time     time.Time `json:"time"`
	// Patch is a hash of the changes that were checked. Partial says that those were only some of the pending ones, and
	// Outdated that the session has had other changes since.
	Patch    string `json:"patch"`
	Partial  bool   `json:"partial,omitempty"`
	Outdated bool   `json:"outdated,omitempty"`
}

// Verdict is the check in a word or two, or "" if there was none.
func (c *Check) Verdict() string {
	if c == nil {
		return ""
	}
	if c.Outdated {
		return "outdated"
	}
	verdict := "failed"
	if c.Passed {
		verdict = "passed"
	}
	if c.Partial {
		verdict += " (part)"
	}
	return verdict
}

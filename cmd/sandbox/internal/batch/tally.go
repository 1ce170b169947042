package batch

import "fmt"

// tally counts entries by how they ended.
type tally struct{ passed, failed, unfinished int }

func (t *tally) count(res result) {
	switch {
	case res.ExitCode == 0:
		t.passed++
	case !res.Unfinished:
		t.failed++
	default:
		t.unfinished++
	}
}

func (t tally) sum() int { return t.passed + t.failed + t.unfinished }

func (t tally) String() string {
	text := fmt.Sprintf("%d ok, %d failed", t.passed, t.failed)
	if t.unfinished > 0 {
		text += fmt.Sprintf(", %d unfinished", t.unfinished)
	}
	return text
}

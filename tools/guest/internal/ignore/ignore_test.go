package ignore

import (
	"strings"
	"testing"
)

// What the patterns mean is tested against git itself, in package walk.

func TestNestedFilesShareOneBound(t *testing.T) {
	filler := strings.Repeat("x\n", maxBytes/4)
	for files, want := range []bool{true, true, false} {
		var r *Rules
		for range files {
			r = r.With("/", filler)
		}
		if ignored, _ := r.With("/", "late\n").Match("/late", false); ignored != want {
			t.Errorf("beneath %d large files, ignored is %t", files, ignored)
		}
	}
}

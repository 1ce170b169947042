package doctor

import (
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/profiles"
)

func TestAMissingLimitIsBlamedOnGVisorOnlyUnderGVisor(t *testing.T) {
	for _, runtime := range []string{"", "crun", "runsc"} {
		check := trial{promised: profiles.Profile{Runtime: runtime, Limits: profiles.Limits{Memory: 1 << 30}}}
		check.limits(wire.Limits{})
		memory := check.findings[0]
		blamed := strings.Contains(memory.seen, "gVisor")
		underGVisor := runtime == "runsc"
		if memory.outcome != failed || blamed != underGVisor {
			t.Errorf("runtime %q: %+v", runtime, memory)
		}
	}
}

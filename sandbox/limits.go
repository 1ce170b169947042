package sandbox

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/docker/go-units"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/wire"
)

// unenforced returns the engine's own warnings, and one line for the limits that were asked for and are not seen
// from inside.
func unenforced(asked engine.Spec, seen wire.Limits, warnings []string) []string {
	var missing []string
	if asked.Memory > 0 && (seen.Memory == 0 || seen.Memory > asked.Memory) {
		missing = append(missing, "memory")
	}
	// A quota is rounded to a whole number of microseconds.
	if asked.CPUs > 0 && (seen.CPUs == 0 || seen.CPUs > asked.CPUs+0.01) {
		missing = append(missing, "cpus")
	}
	if asked.PIDs > 0 && (seen.PIDs == 0 || seen.PIDs > asked.PIDs) {
		missing = append(missing, "pids")
	}
	if len(missing) == 0 {
		return warnings
	}
	if strings.Contains(asked.Runtime, "runsc") {
		return append(warnings, "gVisor hides what the engine applies, so as far as the container can see these limits are not in force: "+
			strings.Join(missing, ", "))
	}
	return append(warnings, "these limits are not in force, as far as the container can see: "+strings.Join(missing, ", "))
}

// withCommandTimeout returns a context that ends after the profile's command_timeout, if it has one, and that limit.
func (s *Session) withCommandTimeout(ctx context.Context) (context.Context, context.CancelFunc, time.Duration) {
	limit := s.Policy().Profile.Limits.CommandTimeout
	if limit == 0 {
		return ctx, func() {}, 0
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	return ctx, cancel, limit
}

// diskLimit stands in the note about a full disk, which is found again by these words.
const diskLimit = "the disk limit"

// diskFull stops whatever is writing.
func (s *Session) diskFull(c *container, used, limit int64) {
	text := fmt.Sprintf(diskLimit+" of %s (limits.disk) was hit, with %s written, so every process was stopped",
		units.BytesSize(float64(limit)), units.BytesSize(float64(used)))
	s.sink.Warn(text)
	s.notes.add("In the sandbox, " + text + ". Delete files before you write more.")
	ctx, cancel := context.WithTimeout(s.life, stopTimeout)
	defer cancel()
	if c.link.KillAll(ctx) != nil {
		_ = s.destroy(c) // The next call finds it gone, and tries again.
	}
}

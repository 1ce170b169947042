package runner

import (
	"errors"
	"hash/fnv"
	"slices"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/tools"
)

// A cycle is up to longestCycle steps that come again with the same results. The model is warned of one, then stopped.
const (
	longestCycle = 3
	warnAfter    = 3
	stopAfter    = 5
)

// repetition notices a model that is going round in circles.
type repetition struct {
	// steps has a hash of each recent step.
	steps []uint64
}

// see notes a step. It returns a warning for the model, or the error that ends the task, or neither.
func (r *repetition) see(calls []chat.Call, results []tools.Result) (warning string, stuck error) {
	hash := fnv.New64a()
	for i, call := range calls {
		if waited(call, results[i]) {
			// Waiting is no repetition. The limit on turns bounds it.
			r.steps = nil
			return "", nil
		}
		for _, field := range []string{call.Name, string(call.Args), results[i].Output, results[i].Error} {
			_, _ = hash.Write(append([]byte(field), 0))
		}
	}
	oldestNeeded := max(len(r.steps)-longestCycle*stopAfter, 0)
	r.steps = append(r.steps[oldestNeeded:], hash.Sum64())
	switch {
	case r.cycled(stopAfter):
		return "", fault.New(fault.Bound, errors.New("the task was stopped because the model kept repeating the same calls with the same results"),
			"Continue with --resume latest, and a hint of what to try instead.")
	case r.cycled(warnAfter):
		return "You keep repeating the same calls with the same results. Try something else, or say what blocks you; " +
			"otherwise the task will be stopped.", nil
	}
	return "", nil
}

// cycled reports whether the latest steps are one cycle, so many times over.
func (r *repetition) cycled(times int) bool {
	for length := 1; length <= longestCycle && length*times <= len(r.steps); length++ {
		recent := r.steps[len(r.steps)-length*times:]
		// A cycle is equal to itself, moved on by its length.
		if slices.Equal(recent[length:], recent[:len(recent)-length]) {
			return true
		}
	}
	return false
}

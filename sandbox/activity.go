package sandbox

import (
	"slices"
	"strings"
	"sync"
)

// activity lists what is running, for a question about a connection.
type activity struct {
	mu       sync.Mutex
	commands []*string
}

func (a *activity) begin(command string) (end func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.commands = append(a.commands, &command)
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.commands = slices.DeleteFunc(a.commands, func(c *string) bool { return c == &command })
	}
}

// String names all of it, because a connection does not say which process made it.
func (a *activity) String() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.commands) == 0 {
		return "(a background job)"
	}
	var lines []string
	for _, command := range slices.Backward(a.commands) {
		lines = append(lines, *command)
	}
	return strings.Join(lines, "\n")
}

package schema

import (
	"bytes"
	"slices"
	"sync"

	"github.com/sandbox/sandbox/tools"
)

// Cache fits declarations again only when they have changed, since every request of a conversation has the same ones.
// The zero value is ready, and may be used from many goroutines.
type Cache struct {
	// Flatten is for an API that refuses anyOf, oneOf and allOf at the top of a schema. Set it before the first Fit.
	Flatten bool

	mu sync.Mutex
	// fitted is what was made of given.
	given  []tools.Declaration
	fitted Set
}

// Fit is the function [Fit]. Callers share the Set, and must not change its declarations.
func (c *Cache) Fit(declarations []tools.Declaration) Set {
	// A request outside the conversation has no tools, and must not push out those of the conversation.
	if len(declarations) == 0 {
		return Set{}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.EqualFunc(declarations, c.given, sameDeclaration) {
		return c.fitted
	}
	c.given = slices.Clone(declarations)
	c.fitted = Fit(declarations)
	if c.Flatten {
		c.fitted.flatten()
	}
	return c.fitted
}

func sameDeclaration(a, b tools.Declaration) bool {
	return a.Name == b.Name && a.Description == b.Description && bytes.Equal(a.Schema, b.Schema)
}

package mcp

import (
	"errors"
	"strings"
	"testing"
)

func TestAQuotedURLLosesItsPathWhereverTheErrorIsCut(t *testing.T) {
	const quoted = `Post "https://mcp.invalid/key-in-the-path": `
	for after := range maxError {
		text := strings.Repeat("a", maxError) + quoted + strings.Repeat("b", after)
		if got := new(reporter).quotable(errors.New(text)); strings.Contains(got, "the-path") {
			t.Fatalf("with %d bytes after the URL: %s", after, strings.Trim(got, "ab"))
		}
	}
}

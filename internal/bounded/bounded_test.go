package bounded

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func TestLimits(t *testing.T) {
	for name, c := range map[string]struct {
		writes     []string
		head, tail string
		exceeded   bool
	}{
		"at the limit":    {[]string{"ab", "cd", ""}, "abcd", "abcd", false},
		"one large write": {[]string{"abcdef"}, "abcd", "cdef", true},
		"small writes":    {[]string{"abc", "de", "f"}, "abcd", "cdef", true},
	} {
		t.Run(name, func(t *testing.T) {
			var passed strings.Builder
			writer := &Writer{W: &passed, Limit: 4}
			head := &Head{Limit: 4}
			tail := &Tail{Limit: 4}
			var lastErr error
			for _, text := range c.writes {
				_, lastErr = io.WriteString(writer, text)
				if _, err := io.WriteString(io.MultiWriter(head, tail), text); err != nil {
					t.Fatal(err)
				}
			}
			if passed.String() != c.head {
				t.Errorf("Writer passed %q", &passed)
			}
			if writer.Exceeded() != c.exceeded || errors.Is(lastErr, ErrTooLarge) != c.exceeded {
				t.Errorf("Writer exceeded %t, with the error %v", writer.Exceeded(), lastErr)
			}
			if head.String() != c.head {
				t.Errorf("Head kept %q", head)
			}
			if tail.String() != c.tail || tail.Exceeded() != c.exceeded {
				t.Errorf("Tail kept %q, exceeded %t", tail, tail.Exceeded())
			}
		})
	}
}

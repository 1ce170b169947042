package profiles

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/docker/go-units"

	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/notation"
)

// This file has the converters. Each turns a value's text into what a field holds, or says what is wrong with it.

// The bounds of values. Below the minima the guest itself cannot run.
const (
	minMemory  = 16 * units.MiB
	minDisk    = units.MiB
	maxSize    = units.PiB
	minCPUs    = 0.01
	maxCPUs    = 4096
	minPIDs    = 16
	maxPIDs    = 1 << 22
	maxPattern = 512
)

func anyText(s string) (string, error) { return strings.TrimSpace(s), nil }

func boolean(s string) (bool, error) {
	answer, err := oneOf("true", "false")(strings.ToLower(s))
	return answer == "true", err
}

func word(s string) (string, error) {
	if strings.ContainsFunc(s, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		return "", fmt.Errorf("%q is not a name", s)
	}
	return s, nil
}

func image(s string) (string, error) {
	if s == "" || strings.ContainsAny(s[:1], "./~") {
		return "", fmt.Errorf("%q is not auto, host or the name of an image; a project's Dockerfile goes in .sandbox/Dockerfile", s)
	}
	return word(s)
}

func oneOf[T ~string](choices ...T) func(string) (T, error) {
	return func(s string) (T, error) {
		if slices.Contains(choices, T(s)) {
			return T(s), nil
		}
		names := make([]string, len(choices))
		for i, choice := range choices {
			names[i] = string(choice)
		}
		near, _ := notation.Nearest(s, names)
		return "", fmt.Errorf("unknown value %q; the nearest is %q (of %s)", s, near, strings.Join(names, ", "))
	}
}

// pattern brings the spellings of .gitignore to the one form that [Workspace] describes.
func pattern(s string) (string, error) {
	clean := strings.TrimRight(s, "/")
	anchored := strings.HasPrefix(clean, "/") || strings.HasPrefix(clean, "./")
	clean = strings.TrimPrefix(strings.TrimPrefix(clean, "./"), "/")
	parts := strings.Split(clean, "/")
	switch {
	case len(s) > maxPattern:
		return "", fmt.Errorf("a pattern has at most %d bytes", maxPattern)
	case strings.HasPrefix(s, "!"):
		return "", fmt.Errorf("%q: patterns cannot be negated; list exceptions under `show`", s)
	case parts[0] == "~" || slices.Contains(parts, "") || slices.Contains(parts, ".") || slices.Contains(parts, ".."):
		return "", fmt.Errorf("%q is not a path within the workspace", s)
	case !doublestar.ValidatePattern(clean):
		return "", fmt.Errorf("%q is not a valid pattern: check its brackets and braces", s)
	case anchored && len(parts) == 1:
		// With a slash it is relative to the workspace, and ** also matches nothing.
		return clean + "/**", nil
	}
	return clean, nil
}

func allowedHost(s string) (string, error) {
	rule, err := hostrule.Parse(s)
	return rule.String(), err
}

func deniedHost(s string) (string, error) {
	rule, err := hostrule.ParseDeny(s)
	return rule.String(), err
}

func credentialHost(s string) (string, error) {
	rule, err := hostrule.Parse(s)
	if rule.IsGroup() {
		return "", errors.New("a credential goes to hosts that you name, not to " + rule.String())
	}
	return rule.String(), err
}

func variable(s string) (string, error) { return s, notation.CheckVariable(s) }

// limit lets a limit be lifted with `none` or 0, and adds that choice to the error for any other value.
func limit[T any](convert func(string) (T, error)) func(string) (T, error) {
	return func(s string) (T, error) {
		var none T
		if s == "none" || s == "0" {
			return none, nil
		}
		converted, err := convert(s)
		if err != nil {
			return none, fmt.Errorf("%w, or none", err)
		}
		return converted, nil
	}
}

func size(least int64) func(string) (int64, error) {
	return func(s string) (int64, error) {
		n, err := units.RAMInBytes(s)
		if err != nil || n < least || n > maxSize {
			return 0, fmt.Errorf("%q is not a size from %s to 1PiB; write it as 4g or 128MB", s, units.BytesSize(float64(least)))
		}
		return n, nil
	}
}

func cpus(s string) (float64, error) {
	if n, err := strconv.ParseFloat(s, 64); err == nil && n >= minCPUs && n <= maxCPUs {
		return n, nil
	}
	return 0, fmt.Errorf("%q is not a number of CPUs from %v to %d", s, minCPUs, maxCPUs)
}

func pids(s string) (int64, error) {
	if n, err := strconv.ParseInt(s, 10, 64); err == nil && n >= minPIDs && n <= maxPIDs {
		return n, nil
	}
	return 0, fmt.Errorf("%q is not a number of processes from %d to %d", s, minPIDs, maxPIDs)
}

func duration(s string) (time.Duration, error) {
	if d, err := time.ParseDuration(s); err == nil && d > 0 {
		return d, nil
	}
	return 0, fmt.Errorf("%q is not a length of time; write it as 90s, 10m or 1h30m", s)
}

func verbatim(s string) (string, error) { return s, nil }

func shellLine(s string) (string, error) {
	if strings.TrimSpace(s) == "" {
		return "", errors.New("the command is empty")
	}
	return strings.TrimSpace(s), nil
}

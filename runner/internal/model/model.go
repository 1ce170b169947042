// Package model turns the name of a model into a client, on the host. Keys and base URLs come from the host's
// environment alone, never from a workspace. It does not check that the model exists: the first request does.
package model

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/internal/session/replay"
	"github.com/sandbox/sandbox/runner/internal/model/anthropic"
	"github.com/sandbox/sandbox/runner/internal/model/gemini"
	"github.com/sandbox/sandbox/runner/internal/model/openai"
)

// Default is the model that is used when nobody chose one.
const Default = "gemini-3.8-flash"

// Open returns the model called name: a Gemini model, anthropic:NAME, openai:NAME or replay:FILE. It sends no request.
// A missing key or a bad name is a fault.Usage. Only a Gemini model is a [chat.Searcher].
func Open(ctx context.Context, name string) (chat.Model, error) {
	name = cmp.Or(strings.TrimSpace(name), Default)
	if model, ok := strings.CutPrefix(name, "anthropic:"); ok {
		return opened(anthropic.Open(model))
	}
	if model, ok := strings.CutPrefix(name, "openai:"); ok {
		return opened(openai.Open(model))
	}
	if file, ok := strings.CutPrefix(name, replay.Prefix); ok {
		return opened(replay.Open(file))
	}
	// A gateway that speaks Gemini's API may serve any model.
	if prefix := missingPrefix(name); prefix != "" && !gemini.HasOwnServer() {
		return nil, fault.New(fault.Usage, fmt.Errorf("%s is not a Gemini model", name), "Write it as --model "+prefix+name+".")
	}
	return opened(gemini.Open(ctx, name))
}

// missingPrefix returns the prefix that belongs before the name of another provider's model, or "".
func missingPrefix(name string) string {
	switch {
	case strings.HasPrefix(name, "claude-"):
		return "anthropic:"
	case regexp.MustCompile(`^(gpt-|o\d)`).MatchString(name):
		return "openai:"
	default:
		return ""
	}
}

// opened keeps a nil pointer from becoming a Model that is not nil.
func opened[M chat.Model](model M, err error) (chat.Model, error) {
	if err != nil {
		return nil, err
	}
	return model, nil
}

package command

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/termtext"
)

func (c Console) memory(ctx context.Context, argument string) error {
	verb, text := cutWord(argument)
	switch {
	case verb == "add" && text != "":
		// A note replaces one of the same title, so the title has to tell any two apart.
		title := fmt.Sprintf("From the user (%.4x)", sha256.Sum256([]byte(text)))
		if err := c.Session.Remember(session.Note{Title: title, Content: c.Session.Record().Secrets().String(text)}); err != nil {
			return err
		}
		c.say("Noted. It stays in the model's context for this session.")
		return nil
	case text != "" || !slices.Contains([]string{"", "show", "refresh"}, verb):
		return usage("use /memory add TEXT, /memory show or /memory refresh")
	}
	remembered, err := c.Session.Memory(ctx, verb == "refresh")
	switch {
	case err != nil:
		return err
	case strings.TrimSpace(remembered) == "":
		c.say("No notes, and no GEMINI.md or AGENTS.md. /memory add TEXT makes a note.")
	case verb == "refresh":
		c.say("Read GEMINI.md and AGENTS.md again. /memory show prints them.")
	default:
		c.quote(remembered)
	}
	return nil
}

func (c Console) model(ctx context.Context, name string) error {
	if name == "" {
		c.say("The model is %s. /model NAME goes on with another: a Gemini model, anthropic:NAME, openai:NAME or replay:FILE.", c.Session.Status().Model)
		return nil
	}
	if err := c.Session.SetModel(ctx, name); err != nil {
		return err
	}
	c.say("The model is now %s.", termtext.Short(c.Session.Status().Model, 200))
	return nil
}

func (c Console) stats(context.Context, string) error {
	status := c.Session.Status()
	stats := status.Stats
	c.table([]pair{
		{"Session", fmt.Sprintf("%s, open for %s", status.ID, (time.Duration(stats.Millis) * time.Millisecond).Round(time.Second))},
		{"Model", status.Model},
		{"Turns", fmt.Sprint(stats.Turns)},
		{"Tool calls", fmt.Sprint(stats.ToolCalls)},
		{"Tokens", fmt.Sprintf("%d in (%d cached), %d out, %d of thought", stats.Input, stats.Cached, stats.Output, stats.Thoughts)},
		{"Context", fmt.Sprintf("%d of %d tokens", status.Context, status.Window)},
	})
	return nil
}

func (c Console) compress(ctx context.Context, _ string) error {
	if err := c.Session.Compress(ctx); err != nil {
		return err
	}
	c.say("The conversation is now a summary of about %d tokens.", c.Session.Status().Context)
	return nil
}

func (c Console) clear(context.Context, string) error { return c.Session.Clear() }

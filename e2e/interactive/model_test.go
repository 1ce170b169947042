package interactive

import (
	"testing"

	"github.com/sandbox/sandbox/internal/testing/fakemodel"
	"github.com/sandbox/sandbox/internal/testing/harness"
)

func TestANoteOfTheUsersReachesTheModelAndKeepsThePrefix(t *testing.T) {
	u, model := newUser(t, fakemodel.Say("Before."), fakemodel.Say("After."))
	s := open(u)
	s.Enter("hello", "Before.")
	s.Enter("/memory add deploy on Fridays", "Noted.")
	s.Enter("and now", "After.")
	harness.Has(t, model.LastRequest().Last().Text(), "deploy on Fridays")
	if err := model.LastRequest().Extends(model.Requests()[0]); err != nil {
		t.Error(err)
	}
}

func TestSessionCannotMoveToAModelWhoseKeyIsInTheContainer(t *testing.T) {
	for want, flags := range map[string][]string{"now anthropic:claude-opus-5-5": nil, "cannot both be": {"-e", "ANTHROPIC_API_KEY"}} {
		t.Run(want, func(t *testing.T) {
			u, _ := newUser(t)
			u.Setenv(fakemodel.Anthropic(t).Env()...)
			s := open(u, flags...)
			s.Enter("!echo up-$((1+1))", "up-2")
			s.Enter("/model anthropic:claude-opus-5-5", want)
		})
	}
}

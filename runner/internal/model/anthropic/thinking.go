package anthropic

import (
	"slices"

	sdk "github.com/anthropics/anthropic-sdk-go"

	"github.com/sandbox/sandbox/internal/session/chat"
)

// thinkingMode is how a model is asked to think. One that refuses a mode is tried with the next.
type thinkingMode int

const (
	adaptive thinkingMode = iota
	// budgeted is for models before 4.6.
	budgeted
	notAsked
)

func (f format) askForThinking(params *sdk.BetaMessageNewParams, history []chat.Message) {
	switch {
	case f.thinking == adaptive:
		config := &sdk.BetaThinkingConfigAdaptiveParam{Display: sdk.BetaThinkingConfigAdaptiveDisplaySummarized}
		params.Thinking.OfAdaptive = config
		if f.noBinding {
			return
		}
		// A signature binds all that came before it. Without this, shortening an old result would fail the request.
		config.BlockBinding.PrefixMismatchBehavior = sdk.BetaThinkingPrefixMismatchBehaviorDropBlock
		params.Betas = []sdk.AnthropicBeta{sdk.AnthropicBetaThinkingBindingControls2026_08_01}
	case f.thinking == budgeted && f.turnBeganWithThinking(history):
		params.Thinking.OfEnabled = &sdk.BetaThinkingConfigEnabledParam{BudgetTokens: f.maxOutput / 4}
	}
}

// turnBeganWithThinking reports whether the work on the last prompt began with thinking that can be sent back, or has
// yet to begin. A budget is refused in the middle of any other turn, such as one that another model began.
func (f format) turnBeganWithThinking(history []chat.Message) bool {
	began := true
	for _, m := range slices.Backward(history) {
		if m.Role == chat.Assistant {
			began = len(m.Parts) > 0 && f.sendsBack(m.Parts[0])
		} else if !m.HasResults() {
			break
		}
	}
	return began
}

// sendsBack reports whether p is thinking that Claude signed and the server has not refused.
func (f format) sendsBack(p chat.Part) bool {
	return p.Thinking != nil && !f.refused.Has(p.Thinking.Sealed)
}

// refuse stops history's thinking from being sent again, and reports whether that changes anything. All of it goes,
// because thinking may be removed from the front of a conversation but not from its middle.
func (f *format) refuse(history []chat.Message) (changed bool) {
	return f.refused.AddAll(history, func(p chat.Part) string {
		if p.Thinking == nil {
			return ""
		}
		return p.Thinking.Sealed
	})
}

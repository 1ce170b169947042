package runner

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/tools"
)

// Whatever records of a conversation are lost, what is left is mended into turns that alternate, with every call
// answered, and no prompt is dropped.
func TestMendAfterAnyLoss(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var whole []chat.Message
		for turn := range 4 {
			calls := []chat.Call{{ID: fmt.Sprint(turn), Name: "glob"}}
			whole = append(whole, chat.Say(chat.User, "prompt"),
				chat.Message{Role: chat.Assistant, Parts: []chat.Part{{Call: &calls[0]}}},
				answers(calls, []tools.Result{{Output: "found"}}), chat.Say(chat.Assistant, "done"))
		}
		var stored []chat.Message
		prompts := 0
		for _, message := range whole {
			if rapid.Bool().Draw(t, "kept") {
				stored = append(stored, message)
				if message.Text() == "prompt" {
					prompts++
				}
			}
		}
		mended := mend(stored)
		for i, message := range mended {
			if want := []chat.Role{chat.User, chat.Assistant}[i%2]; message.Role != want {
				t.Fatalf("message %d is from %s", i, message.Role)
			}
			if calls := message.Calls(); len(calls) > 0 && (i+1 == len(mended) || !answersAll(mended[i+1], calls)) {
				t.Fatalf("message %d is not answered", i)
			}
			if message.HasResults() && (i == 0 || len(mended[i-1].Calls()) == 0) {
				t.Fatalf("message %d answers nothing", i)
			}
			if message.Text() == "prompt" {
				prompts--
			}
		}
		if prompts != 0 {
			t.Fatalf("%d prompts were lost", prompts)
		}
	})
}

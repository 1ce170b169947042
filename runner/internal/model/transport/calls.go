package transport

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/sandbox/sandbox/internal/session/chat"
)

// MaxCalls bounds the calls in one reply.
const MaxCalls = 1024

// Arguments returns text if it is a JSON object. Otherwise it returns an empty one, and what was wrong unless there
// simply were no arguments.
func Arguments(text string) (args json.RawMessage, malformed string) {
	text = strings.TrimSpace(text)
	if text == "" || text == "null" {
		return json.RawMessage("{}"), ""
	}
	if err := json.Unmarshal([]byte(text), &args); err != nil {
		return json.RawMessage("{}"), "the arguments are not valid JSON: " + err.Error()
	}
	if text[0] != '{' {
		return json.RawMessage("{}"), "the arguments are not a JSON object"
	}
	return args, ""
}

var plainID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`) })

// CallIDs returns the ids of each message's calls, for APIs that want them plain and unique in the whole conversation.
// Any other id is replaced with one made from its position, so a longer history keeps the same ids.
func CallIDs(history []chat.Message) [][]string {
	ids := make([][]string, len(history))
	taken := map[string]bool{}
	for i, message := range history {
		for j, call := range message.Calls() {
			id := call.ID
			if !plainID().MatchString(id) {
				id = fmt.Sprintf("call_%d_%d", i, j)
			}
			for n := 0; taken[id]; n++ {
				id = fmt.Sprintf("call_%d_%d_%d", i, j, n)
			}
			taken[id] = true
			ids[i] = append(ids[i], id)
		}
	}
	return ids
}

// Answer is a result, and the id under which its call was sent.
type Answer struct {
	chat.Result
	CallID string
}

// Answers pairs the results in history[i] with the ids from [CallIDs].
func Answers(history []chat.Message, ids [][]string, i int) ([]Answer, error) {
	var answers []Answer
	for j, part := range history[i].Parts {
		if part.Result == nil || i == 0 || j >= len(ids[i-1]) {
			return nil, fmt.Errorf("part %d of message %d answers no call", j+1, i+1)
		}
		answers = append(answers, Answer{Result: *part.Result, CallID: ids[i-1][j]})
	}
	return answers, nil
}

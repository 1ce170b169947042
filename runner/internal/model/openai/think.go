package openai

import "strings"

const (
	thinkOpen  = "<think>"
	thinkClose = "</think>"
	space      = " \t\r\n"
)

// thinkTag takes reasoning out of content that starts with <think>, wherever the chunks divide the tags.
type thinkTag struct {
	state thinkState
	// held may be the start of a tag.
	held string
}

type thinkState int

const (
	undecided thinkState = iota // nothing has come but space, or the start of <think>
	thinking                    // between the tags
	closed                      // after </think>, and before the answer's first word
	answering
)

// split takes the next piece of content, and returns what of it is reasoning and what is the answer.
func (t *thinkTag) split(content string) (thought, text string) {
	content, t.held = t.held+content, ""
	if t.state == undecided {
		switch start := strings.TrimLeft(content, space); {
		case strings.HasPrefix(start, thinkOpen):
			t.state, content = thinking, start[len(thinkOpen):]
		case strings.HasPrefix(thinkOpen, start):
			t.held = start
			return "", ""
		default:
			t.state = answering
		}
	}
	if t.state == thinking {
		var ended bool
		thought, content, ended = strings.Cut(content, thinkClose)
		if !ended {
			if i := strings.LastIndexByte(thought, '<'); i >= 0 && strings.HasPrefix(thinkClose, thought[i:]) {
				thought, t.held = thought[:i], thought[i:]
			}
			return thought, ""
		}
		t.state = closed
	}
	if t.state == closed {
		content = strings.TrimLeft(content, space)
		if content != "" {
			t.state = answering
		}
	}
	return thought, content
}

// rest returns what was held back, at the end of the stream.
func (t *thinkTag) rest() (thought, text string) {
	if t.state == thinking {
		return t.held, ""
	}
	return "", t.held
}

package grep

import (
	"context"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// The automaton's memory is bounded by forgetting everything at any of these sizes.
const (
	maxStates   = 1024
	maxKeyBytes = 256 << 10
	maxWide     = 8192
)

// A state is named by the offset of its row in the table. These three names are special.
const (
	unknown   = 0
	matched   = 1
	lineStart = utf8.RuneSelf
)

// automaton is a DFA, built as the text needs it, that says whether a line holds a match. Package regexp has none,
// and is many times slower wherever no literal narrows the search.
type automaton struct {
	prog *syntax.Prog
	// table has a row for each state, which holds the next state for each ASCII character.
	table []uint32
	// wide has the steps for all other characters.
	wide map[wideStep]uint32
	// keys describes each state: a stand-in for the previous character, then the instructions that are waiting.
	keys     []string
	byKey    map[string]uint32
	keyBytes int

	// These are the working memory of follow.
	seen        []bool
	stack, next []uint32
}

type wideStep struct {
	from uint32
	r    rune
}

func newAutomaton(prog *syntax.Prog) *automaton {
	a := &automaton{prog: prog, seen: make([]bool, len(prog.Inst)), wide: map[wideStep]uint32{}, byKey: map[string]uint32{}}
	a.forget()
	return a
}

func (a *automaton) forget() {
	clear(a.wide)
	clear(a.byKey)
	a.table, a.keys, a.keyBytes = a.table[:0], a.keys[:0], 0
	a.state("")   // a spare row, so that no state is named unknown or matched
	a.state("\n") // lineStart
}

// state returns the state that a key describes, which it adds if it is new.
func (a *automaton) state(key string) uint32 {
	s, ok := a.byKey[key]
	if !ok {
		s = uint32(len(a.table))
		a.table = append(a.table, make([]uint32, utf8.RuneSelf)...)
		a.keys = append(a.keys, key)
		a.byKey[key] = s
		a.keyBytes += len(key)
	}
	return s
}

// run feeds text to state s. It returns the offset at which a match ends, or -1 and the state to go on from. A match
// shows only with the character after it, so the last line needs a line break too. A byte that is not UTF-8 is read
// as Latin-1.
func (a *automaton) run(ctx context.Context, s uint32, text []byte) (int, uint32) {
	for i := 0; i < len(text); {
		// The quick loop follows the known steps for ASCII. The rest of the body takes any other character.
		table := a.table
		for ; i < len(text) && text[i] < utf8.RuneSelf; i++ {
			next := table[s+uint32(text[i])]
			if next <= matched {
				break
			}
			s = next
		}
		if i == len(text) {
			break
		}
		r, size := utf8.DecodeRune(text[i:])
		if size == 1 {
			r = rune(text[i])
		}
		var next uint32
		if r < utf8.RuneSelf {
			next = table[s+uint32(r)]
		} else {
			next = a.wide[wideStep{s, r}]
		}
		if next == unknown {
			if ctx.Err() != nil {
				break
			}
			next = a.learn(s, r)
		}
		if next == matched {
			return i, lineStart
		}
		s, i = next, i+size
	}
	return -1, s
}

// learn works out and records where r leads from state s.
func (a *automaton) learn(s uint32, r rune) uint32 {
	key := a.keys[s/utf8.RuneSelf]
	if len(a.keys) >= maxStates || a.keyBytes >= maxKeyBytes || len(a.wide) >= maxWide {
		a.forget()
		s = a.state(key)
	}
	var next uint32
	switch {
	// $ also matches before the carriage return of a CRLF.
	case r == '\r' && a.follow(key, '\n'), a.follow(key, r):
		next = matched
	case r == '\n':
		next = lineStart
	default:
		// Of the previous character, \b needs to know only whether it belongs to a word.
		to := []byte{' '}
		if syntax.IsWordChar(r) {
			to[0] = 'a'
		}
		slices.Sort(a.next)
		for _, pc := range slices.Compact(a.next) {
			to = binary.BigEndian.AppendUint16(to, uint16(pc))
		}
		next = a.state(string(to))
	}
	if r < utf8.RuneSelf {
		a.table[s+uint32(r)] = next
	} else {
		a.wide[wideStep{s, r}] = next
	}
	return next
}

// follow reports whether a match ends just before r. If not, it leaves in a.next the instructions that wait after r.
func (a *automaton) follow(key string, r rune) bool {
	holds := syntax.EmptyOpContext(edge(rune(key[0])), edge(r))
	clear(a.seen)
	a.next = a.next[:0]
	// A match may start at any character, so the first instruction always waits.
	a.stack = append(a.stack[:0], uint32(a.prog.Start))
	for i := 1; i < len(key); i += 2 {
		a.stack = append(a.stack, uint32(key[i])<<8|uint32(key[i+1]))
	}
	for len(a.stack) > 0 {
		pc := a.stack[len(a.stack)-1]
		a.stack = a.stack[:len(a.stack)-1]
		if a.seen[pc] {
			continue
		}
		a.seen[pc] = true
		switch inst := &a.prog.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return true
		case syntax.InstAlt, syntax.InstAltMatch:
			a.stack = append(a.stack, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			a.stack = append(a.stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds == 0 {
				a.stack = append(a.stack, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if inst.MatchRune(r) {
				a.next = append(a.next, inst.Out)
			}
		}
	}
	return false
}

// edge makes every line a text of its own.
func edge(r rune) rune {
	if r == '\n' {
		return -1
	}
	return r
}

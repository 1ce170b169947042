package transport

import (
	"crypto/sha256"

	"github.com/sandbox/sandbox/internal/session/chat"
)

// Refused is the signed or encrypted reasoning that a server no longer accepts, as after a change of key or model.
// The zero value is empty.
type Refused struct {
	digests map[[sha256.Size]byte]bool
}

// Has reports whether sealed was refused.
func (r Refused) Has(sealed string) bool {
	return len(r.digests) > 0 && r.digests[sha256.Sum256([]byte(sealed))]
}

// AddAll notes all the reasoning in history, and reports whether any of it is new. sealedIn returns what a part holds
// of it, or "".
func (r *Refused) AddAll(history []chat.Message, sealedIn func(chat.Part) string) (changed bool) {
	if r.digests == nil {
		r.digests = map[[sha256.Size]byte]bool{}
	}
	for _, message := range history {
		for _, part := range message.Parts {
			sealed := sealedIn(part)
			if sealed != "" && !r.Has(sealed) {
				r.digests[sha256.Sum256([]byte(sealed))] = true
				changed = true
			}
		}
	}
	return changed
}

// TurnOn sets a flag, and reports whether that changed it.
func TurnOn(flag *bool) (changed bool) {
	changed = !*flag
	*flag = true
	return changed
}

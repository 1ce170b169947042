package plain

import (
	"bytes"
	"errors"
	"testing"
	"unicode/utf8"
)

func FuzzEncodingLosesNoByte(f *testing.F) {
	for _, seed := range []string{"", "café", "caf\xe9\x81", "éé\xff", "\xef\xbb\xbf\xe9", "\xff\xfe\xff\xfea\x00", "\xfe\xff\xd8\x3d\xde\x00", "\xff\xfea"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if !utf8.ValidString(String(data)) {
			t.Errorf("shown as %q", String(data))
		}
		for _, named := range []Encoding{{}, latin1()} {
			text, e, err := named.Decode(data)
			if err != nil && (e.mark != "" || errors.Is(err, ErrNotUTF8)) {
				continue
			}
			if back, err := e.Encode(text); err != nil || !bytes.Equal(back, data) {
				t.Errorf("came back as %q, %v", back, err)
			}
		}
	})
}

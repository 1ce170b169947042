package termtext

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

// WriteJSON writes v as one line of JSON that is safe to show: what Prose would spell out is a \u escape.
func WriteJSON[T any](w io.Writer, v T) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	_, err := w.Write(SafeJSON(line.Bytes()))
	return err
}

// SafeJSON escapes the characters in valid JSON that JSON itself lets through and a terminal acts on.
func SafeJSON(data []byte) []byte {
	var out []byte
	copied := 0 // data[:copied] is in out already.
	for i := 0; i < len(data); {
		// JSON has escaped the controls below the space.
		if data[i] <= '~' {
			i++
			continue
		}
		r, size := utf8.DecodeRune(data[i:])
		if spellInProse(r, size, data[i]) != "" {
			out = append(out, data[copied:i]...)
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
			copied = i + size
		}
		i += size
	}
	if copied == 0 {
		return data
	}
	return append(out, data[copied:]...)
}

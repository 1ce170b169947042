// Package textfile reads and rewrites the host's small configuration files, however an editor saved them. A file may
// come from a repository, so reading is bounded and never waits on a pipe or device. It says nothing of the content.
package textfile

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
)

const utf8Mark = "\xef\xbb\xbf"

// Encoding is how a file's text was stored. The zero value is plain UTF-8.
type Encoding struct {
	mark  string
	order binary.AppendByteOrder // nil unless UTF-16
}

// Decode returns data as UTF-8 without a byte order mark. Line endings stay as they are.
func Decode(data []byte) ([]byte, Encoding) {
	if text, ok := bytes.CutPrefix(data, []byte(utf8Mark)); ok {
		return text, Encoding{mark: utf8Mark}
	}
	if len(data) < 2 || len(data)%2 != 0 {
		return data, Encoding{}
	}
	// Without a mark, UTF-16 shows in the zero byte of a first character that is ASCII.
	switch mark := string(data[:2]); {
	case mark == "\xff\xfe":
		return fromUTF16(data[2:], binary.LittleEndian), Encoding{mark, binary.LittleEndian}
	case mark == "\xfe\xff":
		return fromUTF16(data[2:], binary.BigEndian), Encoding{mark, binary.BigEndian}
	case data[0] != 0 && data[1] == 0:
		return fromUTF16(data, binary.LittleEndian), Encoding{order: binary.LittleEndian}
	case data[0] == 0 && data[1] != 0:
		return fromUTF16(data, binary.BigEndian), Encoding{order: binary.BigEndian}
	}
	return data, Encoding{}
}

func fromUTF16(data []byte, order binary.ByteOrder) []byte {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return []byte(string(utf16.Decode(units)))
}

// Encode undoes Decode.
func (e Encoding) Encode(text []byte) []byte {
	data := []byte(e.mark)
	if e.order == nil {
		return append(data, text...)
	}
	for _, unit := range utf16.Encode([]rune(string(text))) {
		data = e.order.AppendUint16(data, unit)
	}
	return data
}

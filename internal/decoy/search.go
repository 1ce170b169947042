package decoy

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"io"
	"slices"
	"strings"
)

const (
	// pieceSize is how many characters of a secret give it away, so that one is found even if it is sent in parts.
	pieceSize = 12
	// maxLayers is how many encodings may lie around a secret.
	maxLayers = 4
	// maxWork bounds the bytes of one search, over all layers. maxUnpacked bounds what one gzip stream may add.
	maxWork     = 96 << 20
	maxUnpacked = 16 << 20
	// maxStreams bounds the gzip streams that are tried in one layer.
	maxStreams = 64
)

// piece is a stretch of a secret, in lower case, since a secret that is sent in a host name loses its capitals.
type piece [pieceSize]byte

// origin is the decoy that a piece is from.
type origin struct {
	name string
	// inBase64 says that the piece is of the secret's base64. Without its capitals, that cannot be decoded.
	inBase64 bool
}

// index adds every piece of a secret, and of its base64 at each of the three alignments.
func (s *Set) index(name, secret string) {
	add := func(text string, from origin) {
		text = strings.ToLower(text)
		for i := 0; i+pieceSize <= len(text); i++ {
			s.pieces[piece([]byte(text[i:i+pieceSize]))] = from
		}
	}
	add(secret, origin{name: name})
	for offset := range 3 {
		add(base64.RawStdEncoding.EncodeToString([]byte(secret[offset:])), origin{name: name, inBase64: true})
	}
}

// Match is a decoy that was found.
type Match struct {
	Name string
	// Encoding lists the layers around it, outermost first, and is empty for plain text.
	Encoding string
}

// Search returns each decoy that data holds, as it is or within layers of base64, hexadecimal, URL and gzip encoding.
func (s *Set) Search(data []byte) []Match {
	search := search{set: s}
	// Search breadth first. A match then names the fewest encodings, and a gzip bomb cannot use up the work before the
	// outer layers have been searched.
	layers := []layer{{data: data}}
	for depth := 0; len(layers) > 0; depth++ {
		var inner []layer
		for _, l := range layers {
			search.scan(l)
			if depth < maxLayers {
				inner = append(inner, search.unwrap(l)...)
			}
		}
		layers = inner
	}
	return search.found
}

// layer is what some decodings have made of the data.
type layer struct {
	data      []byte
	encodings []string
}

type search struct {
	set   *Set
	work  int
	found []Match
}

func (s *search) scan(l layer) {
	lower := make([]byte, len(l.data))
	run := 0 // How many characters in a row could be part of a secret.
	for i, c := range l.data {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		lower[i] = c
		run++
		if !isBase64(c) {
			run = 0
		}
		if run < pieceSize {
			continue
		}
		from, found := s.set.pieces[piece(lower[i+1-pieceSize:])]
		if !found || slices.ContainsFunc(s.found, func(m Match) bool { return m.Name == from.name }) {
			continue
		}
		encodings := l.encodings
		if from.inBase64 {
			encodings = append(slices.Clip(encodings), "base64")
		}
		s.found = append(s.found, Match{Name: from.name, Encoding: strings.Join(encodings, ", ")})
	}
}

// unwrap returns what each decoding makes of a layer.
func (s *search) unwrap(outer layer) (inner []layer) {
	add := func(encoding string, data []byte) {
		if len(data) >= pieceSize && s.work < maxWork {
			s.work += len(data)
			inner = append(inner, layer{data, append(slices.Clip(outer.encodings), encoding)})
		}
	}
	if s.work >= maxWork {
		return nil
	}
	if unescaped := unescapeURL(outer.data); len(unescaped) < len(outer.data) {
		add("URL", unescaped)
	}
	add("gzip", gunzip(outer.data))
	joined := joinLines(outer.data)
	add("hexadecimal", decodeRuns(joined, isHex, 2, hex.AppendDecode))
	add("base64", decodeRuns(joined, isBase64, 4, decodeBase64))
	return inner
}

func isHex(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c && c <= 'f' || 'A' <= c && c <= 'F' }

// isBase64 takes both alphabets.
func isBase64(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '+' || c == '/' || c == '-' || c == '_'
}

// unescapeURL decodes each valid escape, and leaves all else as it is.
func unescapeURL(data []byte) []byte {
	out := make([]byte, 0, len(data))
	for i := 0; i < len(data); i++ {
		if data[i] == '%' && i+2 < len(data) && isHex(data[i+1]) && isHex(data[i+2]) {
			out, _ = hex.AppendDecode(out, data[i+1:i+3])
			i += 2
			continue
		}
		out = append(out, data[i])
	}
	return out
}

// joinLines takes out what breaks encoded text up: line ends, also as JSON spells them, spaces, and the dots of a name.
func joinLines(data []byte) []byte {
	return []byte(strings.NewReplacer("\n", "", "\r", "", `\n`, "", `\r`, "", `\/`, "/", " ", "", ".", "").Replace(string(data)))
}

// decodeRuns decodes each long run of an alphabet's characters. Where the encoding starts within a run is not known, so
// each offset within a group is tried.
func decodeRuns(data []byte, inAlphabet func(byte) bool, group int, decode func(out, in []byte) ([]byte, error)) (out []byte) {
	outside := func(r rune) bool { return r >= 0x80 || !inAlphabet(byte(r)) }
	for run := range bytes.FieldsFuncSeq(data, outside) {
		if len(run) <= pieceSize {
			continue
		}
		for offset := range group {
			out, _ = decode(out, run[offset:]) // After an error, out still has all that was decoded up to there.
			out = append(out, 0)
		}
	}
	return out
}

func decodeBase64(out, in []byte) ([]byte, error) {
	standard := bytes.ReplaceAll(bytes.ReplaceAll(in, []byte("-"), []byte("+")), []byte("_"), []byte("/"))
	return base64.RawStdEncoding.AppendDecode(out, standard)
}

// gunzip returns what can be read of the gzip streams anywhere in data.
func gunzip(data []byte) []byte {
	var out bytes.Buffer
	for range maxStreams {
		start := bytes.Index(data, []byte("\x1f\x8b\x08"))
		if start < 0 {
			break
		}
		if stream, err := gzip.NewReader(bytes.NewReader(data[start:])); err == nil {
			stream.Multistream(false)
			_, _ = io.CopyN(&out, stream, int64(maxUnpacked-out.Len())) // One that breaks off still gives its start.
		}
		data = data[start+1:]
	}
	return out.Bytes()
}

package broker

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"html"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// minForm is the length of the shortest encoded form that is masked. A shorter one would match ordinary data.
const minForm = 6

// forms holds the spellings of the credentials' values. None has a line break in it.
type forms struct {
	list    [][]byte
	longest int
}

// add adds a value, and the ways in which servers commonly encode it.
func (f *forms) add(value string) {
	f.keep(value)
	hexed := hex.EncodeToString([]byte(value))
	spellings := []string{strings.ToLower(value), strings.ToUpper(value), hexed, strings.ToUpper(hexed)}
	// A server that echoes Basic authentication may escape its base64 in turn.
	for _, s := range append(base64Cores(value), value) {
		spellings = append(spellings, s)
		spellings = append(spellings, escapes(s)...)
	}
	for _, s := range spellings {
		if len(s) >= minForm {
			f.keep(s)
		}
	}
}

func (f *forms) keep(form string) {
	if !slices.ContainsFunc(f.list, func(kept []byte) bool { return string(kept) == form }) {
		f.list = append(f.list, []byte(form))
		f.longest = max(f.longest, len(form))
	}
}

// base64Cores returns what value looks like inside a longer text in base64. That depends on which of the three bytes of
// a group it starts at. The characters at either end also hold bits of its neighbours, and are left out.
func base64Cores(value string) []string {
	var cores []string
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for offset := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, offset), value...))
			// A byte has 8 bits and a character 6. The start is rounded up, and the end down.
			start := (offset*8 + 5) / 6
			end := (offset + len(value)) * 8 / 6
			cores = append(cores, encoded[start:end])
		}
	}
	return cores
}

var percentEscape = regexp.MustCompile(`%..`)

// escapes returns s as URLs, HTML and JSON spell it.
func escapes(s string) []string {
	query := url.QueryEscape(s)
	quoted, _ := json.Marshal(s)
	inJSON := string(quoted[1 : len(quoted)-1])
	plainJSON := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(inJSON)
	return []string{
		query,
		percentEscape.ReplaceAllStringFunc(query, strings.ToLower),
		strings.ReplaceAll(query, "+", "%20"),
		strings.ReplaceAll(query, "%2F", "/"),
		url.PathEscape(s),
		html.EscapeString(s),
		inJSON,
		plainJSON,
		strings.ReplaceAll(plainJSON, "/", `\/`),
	}
}

// cover writes asterisks into out, at every place where a form stands in text. Lengths stay as they are.
func (f *forms) cover(out, text []byte) {
	for _, form := range f.list {
		for at := 0; ; at++ {
			i := bytes.Index(text[at:], form)
			if i < 0 {
				break
			}
			at += i
			for j := range form {
				out[at+j] = '*'
			}
		}
	}
}

func (f *forms) mask(text string) string {
	out := []byte(text)
	f.cover(out, []byte(text))
	return string(out)
}

func (f *forms) reader(r io.Reader) io.Reader { return &maskReader{forms: f, r: r} }

// maskReader masks a stream, wherever its reads happen to end.
type maskReader struct {
	forms *forms
	r     io.Reader
	err   error
	// text is what was read and not yet passed on, and masked is the same with the values masked.
	text, masked []byte
	// ready counts the bytes at their start that can be passed on, because no more input could change them.
	ready int
}

func (m *maskReader) Read(p []byte) (int, error) {
	for m.ready == 0 && m.err == nil && len(p) > 0 {
		var n int
		n, m.err = m.r.Read(p)
		m.text = append(m.text, p[:n]...)
		m.masked = append(m.masked, p[:n]...)
		clear(p[:n]) // The caller's buffer must not keep unmasked text.
		m.forms.cover(m.masked, m.text)
		// What is held back depends on line ends alone. Holding back only what resembles a value would tell a client
		// that can make the server stream its guesses how much of each one is right.
		m.ready = max(len(m.text)-m.forms.longest+1, bytes.LastIndexByte(m.text, '\n')+1)
		// The rest is passed on only at a clean end. A body that broke off may end in part of a value.
		if errors.Is(m.err, io.EOF) {
			m.ready = len(m.text)
		}
	}
	n := copy(p, m.masked[:m.ready])
	m.text = slices.Delete(m.text, 0, n)
	m.masked = slices.Delete(m.masked, 0, n)
	m.ready -= n
	if m.ready > 0 {
		return n, nil
	}
	return n, m.err
}

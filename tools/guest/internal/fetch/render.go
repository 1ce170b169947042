package fetch

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/sandbox/sandbox/tools/guest/internal/plain"
)

// Bounds on a body, counted after decompression.
const (
	maxText   = 256_000
	maxBinary = maxText / 4 * 3
	maxHTML   = 2_000_000
	// maxShownHeaders bounds the headers in a result.
	maxShownHeaders = 8000
)

// render reads a response and lays it out for the model: status, headers, any notes, and the body last.
func (f *Fetcher) render(resp *http.Response) string {
	var b strings.Builder
	fmt.Fprintf(&b, "status_code: %d\nurl: %.*s\nheaders:\n", resp.StatusCode, maxURL, resp.Request.URL.Redacted())
	writeHeaders(&b, resp.Header)
	body := readBody(resp)
	form, text, cut := f.convert(body, resp.Request.URL)
	if body.cut || cut || len(text) > maxText {
		b.WriteString("note: this is only the first part of the body; for all of it, download it with run_shell_command\n")
	}
	if body.err != nil {
		fmt.Fprintf(&b, "note: the body is incomplete: %.200s\n", body.err.Error())
	}
	fmt.Fprintf(&b, "body (%s):\n%s", form, plain.Head(text, maxText))
	return strings.ToValidUTF8(b.String(), "\ufffd")
}

// writeHeaders writes the headers that fit in maxShownHeaders, in the order of their names.
func writeHeaders(b *strings.Builder, header http.Header) {
	room := maxShownHeaders
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			line := fmt.Sprintf("  %.100s: %.500s\n", name, value)
			if len(line) <= room {
				b.WriteString(line)
				room -= len(line)
			}
		}
	}
}

// body is as much of a response's body as was read.
type body struct {
	data        []byte
	contentType string
	// compressed says that the server used a Content-Encoding that we cannot undo.
	compressed bool
	isHTML     bool
	// cut says that there was more, and err why the rest did not come.
	cut bool
	err error
}

// readBody reads more of a page than of anything else, since most of a page is markup.
func readBody(resp *http.Response) body {
	var b body
	b.data, b.err = io.ReadAll(io.LimitReader(resp.Body, maxText+1))
	b.contentType = cmp.Or(resp.Header.Get("Content-Type"), sniff(b.data))
	mediaType, _, _ := mime.ParseMediaType(b.contentType)
	// Go undoes gzip, the one encoding that we ask for, and removes the header.
	encoding := strings.ToLower(resp.Header.Get("Content-Encoding"))
	b.compressed = encoding != "" && encoding != "identity"
	b.isHTML = !b.compressed && (mediaType == "text/html" || mediaType == "application/xhtml+xml")
	limit := maxText
	if b.isHTML {
		limit = maxHTML
	}
	if b.isHTML && b.err == nil {
		var rest []byte
		rest, b.err = io.ReadAll(io.LimitReader(resp.Body, int64(maxHTML+1-len(b.data))))
		b.data = append(b.data, rest...)
	}
	b.cut = len(b.data) > limit
	if b.cut || b.err != nil {
		b.data = plain.WholeRunes(b.data[:min(len(b.data), limit)])
	}
	return b
}

// convert returns a body as the model gets it. It names the form, and reports whether it left out the end.
func (f *Fetcher) convert(b body, address *url.URL) (form, text string, cut bool) {
	if b.compressed || !isText(b.contentType, b.data) {
		shown := b.data[:min(len(b.data), maxBinary)]
		return "base64", base64.StdEncoding.EncodeToString(shown), len(shown) < len(b.data)
	}
	text = decode(b.data, b.contentType, b.isHTML)
	if !b.isHTML {
		return "text", text, false
	}
	f.converting.Lock() // one document tree in memory at a time
	defer f.converting.Unlock()
	return fromHTML(text, address)
}

// sniff guesses a missing type. The charset that comes with the guess is not to be trusted.
func sniff(data []byte) string {
	mediaType, _, _ := strings.Cut(http.DetectContentType(data), ";")
	return mediaType
}

// isText goes by the bytes wherever the type leaves doubt: servers send source files as application/octet-stream.
func isText(contentType string, data []byte) bool {
	mediaType, params, _ := mime.ParseMediaType(contentType)
	switch {
	case strings.HasPrefix(strings.ToLower(params["charset"]), "utf-16"):
		return true
	case plain.IsBinary(data):
		return false
	case strings.HasPrefix(mediaType, "text/"), strings.HasSuffix(mediaType, "xml"), params["charset"] != "", plain.HasMark(data):
		return true
	}
	return utf8.Valid(data) && strings.HasPrefix(sniff(data), "text/")
}

// decode goes by the byte order mark, then the header, then a page's meta tag, then the bytes.
func decode(data []byte, contentType string, isHTML bool) string {
	encoding, name, certain := charset.DetermineEncoding(data, contentType)
	// windows-1252 is also the guess for text whose first kilobyte is ASCII.
	if !certain && (!isHTML || name == "windows-1252") && utf8.Valid(data) {
		return string(data)
	}
	text, err := encoding.NewDecoder().Bytes(data)
	if err != nil {
		return plain.String(data)
	}
	return string(bytes.TrimPrefix(text, []byte("\ufeff")))
}

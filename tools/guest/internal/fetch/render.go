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
	room := maxShownHeaders
	for _, name := range slices.Sorted(maps.Keys(resp.Header)) {
		for _, value := range resp.Header[name] {
			if line := fmt.Sprintf("  %.100s: %.500s\n", name, value); len(line) <= room {
				b.WriteString(line)
				room -= len(line)
			}
		}
	}

	data, readErr := io.ReadAll(io.LimitReader(resp.Body, maxText+1))
	contentType := cmp.Or(resp.Header.Get("Content-Type"), sniff(data))
	mediaType, _, _ := mime.ParseMediaType(contentType)
	// Go undoes gzip, the one encoding that we ask for, and removes the header.
	encoded := !slices.Contains([]string{"", "identity"}, strings.ToLower(resp.Header.Get("Content-Encoding")))
	isHTML := !encoded && (mediaType == "text/html" || mediaType == "application/xhtml+xml")
	limit := maxText
	if isHTML {
		limit = maxHTML
		if readErr == nil {
			var rest []byte
			rest, readErr = io.ReadAll(io.LimitReader(resp.Body, int64(maxHTML+1-len(data))))
			data = append(data, rest...)
		}
	}
	cut := len(data) > limit
	if cut || readErr != nil {
		data = plain.WholeRunes(data[:min(len(data), limit)])
	}

	form, body := "text", ""
	switch {
	case encoded || !isText(contentType, data):
		cut = cut || len(data) > maxBinary
		form, body = "base64", base64.StdEncoding.EncodeToString(data[:min(len(data), maxBinary)])
	case isHTML:
		page := decode(data, contentType, isHTML)
		f.converting.Lock() // one document tree in memory at a time
		defer f.converting.Unlock()
		var shortened bool
		form, body, shortened = fromHTML(page, resp.Request.URL)
		cut = cut || shortened
	default:
		body = decode(data, contentType, isHTML)
	}
	if len(body) > maxText {
		body, cut = string(plain.WholeRunes([]byte(body[:maxText]))), true
	}
	if cut {
		b.WriteString("note: this is only the first part of the body; for all of it, download it with run_shell_command\n")
	}
	if readErr != nil {
		fmt.Fprintf(&b, "note: the body is incomplete: %.200s\n", readErr.Error())
	}
	fmt.Fprintf(&b, "body (%s):\n%s", form, body)
	return strings.ToValidUTF8(b.String(), "\ufffd")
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

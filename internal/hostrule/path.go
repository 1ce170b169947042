package hostrule

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// unreserved characters mean the same escaped or not (RFC 3986).
	unreserved = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~"
	// delimiters may stand in a path unescaped. The semicolon is left out, since some servers cut a name off there.
	delimiters = "/!$&'()*+,=:@"
)

// CanonicalPath returns the one spelling of a URL's path, which is both matched against rules and sent to the server.
// Needless escapes are decoded, and dot segments and doubled slashes are resolved. An escaped slash stays escaped,
// because npm and GitLab need it. It refuses a path that some servers would resolve further.
func CanonicalPath(escaped string) (string, error) {
	if escaped == "" {
		return "/", nil
	}
	if escaped[0] != '/' {
		return "", errors.New("a path starts with a slash")
	}
	spelled, err := normalizeEscapes(escaped)
	if err != nil {
		return "", err
	}
	canonical := path.Clean(spelled)
	// Clean drops the slash that ends a folder's path, and to a server that slash matters.
	_, last := path.Split(spelled)
	isFolder := last == "" || last == "." || last == ".."
	if isFolder && canonical != "/" {
		canonical += "/"
	}
	if err := checkDecoded(canonical); err != nil {
		return "", err
	}
	return canonical, nil
}

// normalizeEscapes decodes the escapes that are not needed, adds those that are, and writes them in upper case.
func normalizeEscapes(escaped string) (string, error) {
	var out strings.Builder
	for i := 0; i < len(escaped); i++ {
		c := escaped[i]
		needsNoEscape := unreserved + delimiters
		if c == '%' {
			decoded, err := url.PathUnescape(escaped[i:min(i+3, len(escaped))])
			if err != nil {
				return "", errors.New("a percent sign is not followed by two hexadecimal digits")
			}
			c = decoded[0]
			// An escaped delimiter means something else than a plain one, so it stays escaped.
			needsNoEscape = unreserved
			i += 2
		}
		if strings.IndexByte(needsNoEscape, c) >= 0 {
			out.WriteByte(c)
		} else {
			fmt.Fprintf(&out, "%%%02X", c)
		}
	}
	return out.String(), nil
}

// checkDecoded reads a path as the most lenient server would, and refuses it if it could then lead elsewhere.
func checkDecoded(canonical string) error {
	decoded, err := url.PathUnescape(canonical)
	if err != nil || !utf8.ValidString(decoded) {
		return errors.New("it is not UTF-8")
	}
	if strings.ContainsFunc(decoded, unicode.IsControl) || strings.Contains(decoded, `\`) {
		return errors.New("it holds a control character or a backslash")
	}
	// A server that decodes again would read these as a dot, a slash, a backslash or one more escape.
	lower := strings.ToLower(decoded)
	for _, twice := range []string{"%2e", "%2f", "%5c", "%25", "%u00"} {
		if strings.Contains(lower, twice) {
			return errors.New("it is escaped twice")
		}
	}
	for segment := range strings.SplitSeq(decoded, "/") {
		name, _, _ := strings.Cut(segment, ";")
		name = strings.TrimSpace(name)
		if name == "." || name == ".." {
			return errors.New("it hides a dot segment")
		}
	}
	return nil
}

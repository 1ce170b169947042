package git

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// This file stands in for `git config` on a machine without git, whose sessions still need the user's name and the
// guards around hook folders. It knows no system file, and no condition of an include but gitdir.

// readUserConfig reads the user's own configuration as it stands for the git folder gitDir.
func readUserConfig(home, gitDir string) Config {
	reader := includeReader{home: home, gitDir: gitDir}
	if file := os.Getenv("GIT_CONFIG_GLOBAL"); file != "" {
		return reader.read(file, 0)
	}
	xdg := reader.read(filepath.Join(configHome(home), "config"), 0)
	return append(xdg, reader.read(filepath.Join(home, ".gitconfig"), 0)...)
}

// parseConfig reads what it can, and follows no include.
func parseConfig(text string) Config {
	var config Config
	section := ""
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		end := strings.IndexAny(text, "=\n#;")
		if end < 0 {
			end = len(text)
		}
		name := strings.ToLower(strings.TrimSpace(text[:end]))
		switch {
		case text[0] == '[':
			section, text = parseSection(text[1:])
		case text[0] == '#' || text[0] == ';':
			_, text, _ = strings.Cut(text, "\n")
		case strings.HasPrefix(text[end:], "="):
			var value string
			value, text = parseValue(text[end+1:])
			config = append(config, Setting{section + "." + name, value})
		default:
			// A name without a value is true.
			config = append(config, Setting{section + "." + name, "true"})
			text = text[end:]
		}
	}
	return config
}

// parseSection reads what follows the [ of a section's heading.
func parseSection(text string) (section, rest string) {
	end := strings.IndexAny(text, `"]`)
	if end < 0 {
		return "", ""
	}
	section = strings.ToLower(strings.TrimSpace(text[:end]))
	if text[end] == ']' {
		return section, text[end+1:]
	}
	sub, rest, _ := strings.Cut(text[end+1:], `"]`)
	return section + "." + sub, rest
}

// configEscapes maps the byte after a backslash to the one that it stands for.
var configEscapes = map[byte]byte{'n': '\n', 't': '\t', 'b': '\b', '"': '"', '\\': '\\'}

// parseValue reads what follows the = of a setting.
func parseValue(text string) (value, rest string) {
	var b []byte
	quoted := false
	kept := 0 // The length of b without its trailing spaces.
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n' || !quoted && (c == '#' || c == ';'):
			return string(b[:kept]), text[i:]
		case c == '"':
			quoted = !quoted
		case c == '\\' && i+1 < len(text):
			i++
			// Any other escape adds nothing. That includes a newline, which continues the value.
			if unescaped, known := configEscapes[text[i]]; known {
				b = append(b, unescaped)
				kept = len(b)
			}
		case !quoted && (c == ' ' || c == '\t'):
			if len(b) > 0 {
				b = append(b, c)
			}
		default:
			b = append(b, c)
			kept = len(b)
		}
	}
	return string(b[:kept]), ""
}

// includeReader reads a file of the user's with those that it includes.
type includeReader struct{ home, gitDir string }

func (g includeReader) read(file string, depth int) Config {
	const maxDepth = 10 // As in git.
	text, err := os.ReadFile(file)
	if err != nil || depth > maxDepth {
		return nil
	}
	var config Config
	for _, s := range parseConfig(string(text)) {
		config = append(config, s)
		if s.Key == "include.path" || g.includes(s.Key) {
			config = append(config, g.read(expandPath(g.home, filepath.Dir(file), s.Value), depth+1)...)
		}
	}
	return config
}

// includes reports whether key is an includeIf whose gitdir condition holds.
func (g includeReader) includes(key string) bool {
	condition, isPath := strings.CutSuffix(key, ".path")
	kind, glob, _ := strings.Cut(condition, ":")
	if !isPath || kind != "includeif.gitdir" && kind != "includeif.gitdir/i" {
		return false
	}
	if rest, ok := strings.CutPrefix(glob, "~/"); ok {
		glob = g.home + "/" + rest
	} else if !filepath.IsAbs(glob) {
		glob = "/**/" + glob
	}
	if strings.HasSuffix(glob, "/") {
		glob += "**"
	}
	if strings.HasSuffix(kind, "/i") {
		return doublestar.MatchUnvalidated(strings.ToLower(glob), strings.ToLower(g.gitDir))
	}
	return doublestar.MatchUnvalidated(glob, g.gitDir)
}

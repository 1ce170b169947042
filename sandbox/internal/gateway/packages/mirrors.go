package packages

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"github.com/sandbox/sandbox/internal/hostfs/textfile"
	"github.com/sandbox/sandbox/internal/hostrule"
)

// In a mirror's path, a run of minToken letters and digits, mixed, is taken for a token, and so is a UUID.
const minToken = 16

var uuid = regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)

// Mirrors is what the user's own configuration of package managers comes to in a container. It holds no token.
type Mirrors struct {
	Hosts []hostrule.Rule
	// Env is NAME=VALUE.
	Env []string
	// Files hold what no variable can say. They are to be mounted read-only.
	Files    []File
	Warnings []string
}

// File is a container's file.
type File struct{ Path, Text string }

// finder gathers Mirrors.
type finder struct {
	Mirrors
	home   string
	getenv func(string) string
}

// FindMirrors reads the user's variables and files, and runs nothing.
func FindMirrors(home string, getenv func(string) string) Mirrors {
	f := finder{home: home, getenv: getenv}
	f.findGo()
	f.findNPM()
	f.findPip()
	f.findCargo()
	f.findYarn()
	f.findUV()
	f.findMaven()
	f.findRubyGems()
	return f.Mirrors
}

// mirror allows a mirror, and returns its address for the container, or nothing if it cannot be used there.
func (f *finder) mirror(tool, address string) string {
	if address == "" {
		return ""
	}
	u, t, ok := parseURL(address)
	switch {
	case !ok:
		f.Warnings = append(f.Warnings, fmt.Sprintf("One of your %s mirrors is not an http: or https: URL, so the sandbox goes without it.", tool))
		return ""
	case slices.ContainsFunc(strings.Split(u.Path, "/"), looksSecret):
		f.Warnings = append(f.Warnings, fmt.Sprintf("The path of your %s mirror at %s may hold a token, so the sandbox goes without it; "+
			"if it does not, pass the setting with --env and the host with --allow-host.", tool, t.Host))
		return ""
	case isLoopback(t):
		t.Host = hostrule.Loopback
		u.Host = t.String()
	}
	f.Hosts = append(f.Hosts, exactly(t))
	return u.String()
}

// looksSecret reports whether one part of a URL's path may hold a token. So may a part with a variable. A part with an @
// in its middle may be the rest of a password that has a slash in it.
func looksSecret(part string) bool {
	if strings.Contains(part, "$") || strings.LastIndex(part, "@") > 0 || uuid.MatchString(part) {
		return true
	}
	// A token often has a prefix, or parts, as in glpat-… and a JWT.
	runs := strings.FieldsFunc(part, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.ContainsFunc(runs, func(run string) bool {
		return len(run) >= minToken && strings.ContainsFunc(run, unicode.IsDigit) && strings.ContainsFunc(run, unicode.IsLetter)
	})
}

// set gives the container a variable, unless its value is empty.
func (f *finder) set(name, value string) {
	if value != "" {
		f.Env = append(f.Env, name+"="+value)
	}
}

// configHome is where XDG has the user's settings.
func (f *finder) configHome() string {
	return cmp.Or(f.getenv("XDG_CONFIG_HOME"), filepath.Join(f.home, ".config"))
}

// nativeConfigHome is where the system has them.
func (f *finder) nativeConfigHome() string {
	if runtime.GOOS == "darwin" {
		return filepath.Join(f.home, "Library", "Application Support")
	}
	return f.configHome()
}

// readConfig returns the text of a file of settings, or nothing if it cannot be read. A relative path gives nothing
// too, because it would be read from the workspace.
func readConfig(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	data, err := textfile.Read(path)
	if err != nil {
		return ""
	}
	text, _ := textfile.Decode(data)
	return string(text)
}

// readAssignments reads lines of NAME=VALUE, as Go's and npm's files have them.
func readAssignments(path string) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(readConfig(path)) {
		if name, value, ok := strings.Cut(line, "="); ok {
			values[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
	return values
}

// unreadable warns of a file of settings that does not parse. The parser's error is left out: it may quote a token.
func (f *finder) unreadable(tool, path string) {
	f.Warnings = append(f.Warnings, fmt.Sprintf("%s's configuration in %s is not valid, so the sandbox goes without its mirrors.", tool, path))
}

func (f *finder) readYAML(tool, path string, into any) {
	if yaml.Unmarshal([]byte(readConfig(path)), into) != nil {
		f.unreadable(tool, path)
	}
}

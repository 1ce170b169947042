package packages

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"gopkg.in/yaml.v3"
)

// Where the container's tools find the files.
const (
	mavenFolder = "/sandbox-maven"
	gemrcPath   = "/sandbox-gemrc"
)

// unreadable warns of a file of settings that does not parse. The parser's error is left out: it may quote a token.
func (f *finder) unreadable(tool, path string) {
	f.Warnings = append(f.Warnings, fmt.Sprintf("%s's configuration in %s is not valid, so the sandbox goes without its mirrors.", tool, path))
}

func (f *finder) readYAML(tool, path string, into any) {
	if yaml.Unmarshal([]byte(readConfig(path)), into) != nil {
		f.unreadable(tool, path)
	}
}

// classicYarnRegistry returns the registry that the user gave Yarn 1, or nothing.
func (f *finder) classicYarnRegistry() string {
	var registry string
	for line := range strings.Lines(readConfig(filepath.Join(f.home, ".yarnrc"))) {
		if words := strings.Fields(strings.ReplaceAll(line, `"`, "")); len(words) > 1 && words[0] == "registry" {
			registry = words[1]
		}
	}
	return cmp.Or(f.getenv("YARN_REGISTRY"), registry)
}

// findYarn reads the settings of Yarn 2 and later.
func (f *finder) findYarn() {
	var modern struct {
		Server string `yaml:"npmRegistryServer"`
	}
	f.readYAML("Yarn", filepath.Join(f.home, ".yarnrc.yml"), &modern)
	address := f.mirror("Yarn", cmp.Or(f.getenv("YARN_NPM_REGISTRY_SERVER"), modern.Server))
	f.set("YARN_NPM_REGISTRY_SERVER", address)
	if u, t, ok := parseURL(address); ok && u.Scheme == "http" {
		f.set("YARN_UNSAFE_HTTP_WHITELIST", t.Host)
	}
}

func (f *finder) findUV() {
	var config struct {
		IndexURL      string   `toml:"index-url"`
		ExtraIndexURL []string `toml:"extra-index-url"`
		Index         []struct {
			URL               string
			Default, Explicit bool
		}
	}
	path := filepath.Join(f.configHome(), "uv", "uv.toml")
	if toml.Unmarshal([]byte(readConfig(path)), &config) != nil {
		f.unreadable("uv", path)
	}
	main, others := config.IndexURL, config.ExtraIndexURL
	for _, index := range config.Index {
		switch {
		case index.Explicit:
			f.mirror("uv", index.URL) // it serves only the packages that a project sends there
		case index.Default:
			main = index.URL
		default:
			others = append(others, index.URL)
		}
	}
	f.set("UV_DEFAULT_INDEX", f.mirror("uv", cmp.Or(f.getenv("UV_DEFAULT_INDEX"), f.getenv("UV_INDEX_URL"), main)))

	var addresses []string
	for _, written := range slices.Concat(strings.Fields(f.getenv("UV_INDEX")), strings.Fields(f.getenv("UV_EXTRA_INDEX_URL")), others) {
		// An index may be written as NAME=URL.
		if name, address, named := strings.Cut(written, "="); named && !strings.Contains(name, "/") {
			written = address
		}
		if address := f.mirror("uv", written); address != "" {
			addresses = append(addresses, address)
		}
	}
	f.set("UV_INDEX", strings.Join(addresses, " "))
}

// mavenSettings is the part of Maven's settings.xml that may enter a container.
type mavenSettings struct {
	XMLName xml.Name      `xml:"settings"`
	Mirrors []mavenMirror `xml:"mirrors>mirror"`
}

type mavenMirror struct {
	ID       string `xml:"id"`
	MirrorOf string `xml:"mirrorOf"`
	URL      string `xml:"url"`
	Blocked  bool   `xml:"blocked,omitempty"`
}

// findMaven gives the mirrors as Maven's global settings, so that the home folder's and a project's still count.
func (f *finder) findMaven() {
	path := filepath.Join(f.home, ".m2", "settings.xml")
	text := readConfig(path)
	if text == "" {
		return
	}
	var written, kept mavenSettings
	decoder := xml.NewDecoder(strings.NewReader(text))
	// The text is UTF-8 by now, whichever encoding it declares.
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	if decoder.Decode(&written) != nil {
		f.unreadable("Maven", path)
		return
	}
	for _, mirror := range written.Mirrors {
		if mirror.Blocked {
			continue
		}
		mirror.URL = f.mirror("Maven", mirror.URL)
		if mirror.URL != "" {
			kept.Mirrors = append(kept.Mirrors, mirror)
		}
	}
	if len(kept.Mirrors) == 0 {
		return
	}
	settings, _ := xml.Marshal(kept) // it holds only strings
	// Maven looks for its logger's settings in the same folder, and does not start without them.
	const logging = "org.slf4j.simpleLogger.showThreadName=false\norg.slf4j.simpleLogger.showLogName=false\n" +
		"org.slf4j.simpleLogger.logFile=System.out\norg.slf4j.simpleLogger.levelInBrackets=true\norg.slf4j.simpleLogger.warnLevelString=WARNING\n"
	f.Files = append(f.Files, File{mavenFolder + "/settings.xml", string(settings)}, File{mavenFolder + "/logging/simplelogger.properties", logging})
	f.set("MAVEN_OPTS", "-Dmaven.conf="+mavenFolder)
}

func (f *finder) findRubyGems() {
	var gemrc struct {
		Sources []string `yaml:":sources"`
	}
	f.readYAML("RubyGems", filepath.Join(f.home, ".gemrc"), &gemrc)
	var sources strings.Builder
	for _, source := range gemrc.Sources {
		if address := f.mirror("RubyGems", source); address != "" {
			fmt.Fprintf(&sources, "- %q\n", address)
		}
	}
	if sources.Len() > 0 {
		f.Files = append(f.Files, File{gemrcPath, ":sources:\n" + sources.String()})
		f.set("GEMRC", gemrcPath)
	}

	var bundler map[string]string
	f.readYAML("Bundler", filepath.Join(f.home, ".bundle", "config"), &bundler)
	setting := func(name string) string { return cmp.Or(f.getenv(name), bundler[name]) }
	const all, public = "BUNDLE_MIRROR__ALL", "BUNDLE_MIRROR__RUBYGEMS__ORG"
	f.set(all, f.mirror("Bundler", setting(all)))
	f.set(public, f.mirror("Bundler", cmp.Or(setting(public), setting("BUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/"))))
}

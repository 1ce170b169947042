package packages

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

func (f *finder) findPip() {
	file := map[string]string{}
	for _, path := range []string{
		filepath.Join(f.home, ".pip", "pip.conf"), filepath.Join(f.configHome(), "pip", "pip.conf"),
		filepath.Join(f.nativeConfigHome(), "pip", "pip.conf"), f.getenv("PIP_CONFIG_FILE"),
	} {
		readPipConfig(path, file)
	}
	setting := func(key string) []string {
		variable := "PIP_" + strings.ToUpper(strings.ReplaceAll(key, "-", "_"))
		return strings.Fields(cmp.Or(f.getenv(variable), file["install."+key], file["global."+key]))
	}
	usersTrusted := setting("trusted-host")
	var trusted []string
	indexes := func(key string) string {
		var list []string
		for _, written := range setting(key) {
			u, _, ok := parseURL(f.mirror("pip", written))
			if !ok {
				continue
			}
			list = append(list, u.String())
			// pip takes plain HTTP only from localhost, which has another name in the container, and from a trusted host.
			original, target, _ := parseURL(written)
			wasLocal := isLoopback(target) && u.Scheme == "http"
			wasTrusted := slices.Contains(usersTrusted, original.Host) || slices.Contains(usersTrusted, original.Hostname())
			if wasLocal || wasTrusted {
				trusted = append(trusted, u.Host)
			}
		}
		return strings.Join(list, " ")
	}
	f.set("PIP_INDEX_URL", indexes("index-url"))
	f.set("PIP_EXTRA_INDEX_URL", indexes("extra-index-url"))
	f.set("PIP_TRUSTED_HOST", strings.Join(trusted, " "))
}

// readPipConfig adds a file's settings as SECTION.KEY. A value may go on over indented lines.
func readPipConfig(path string, into map[string]string) {
	var section, key string
	for line := range strings.Lines(readConfig(path)) {
		text := strings.TrimSpace(line)
		cut := strings.IndexAny(text, "=:")
		switch {
		case text == "" || text[0] == '#' || text[0] == ';':
		case key != "" && (line[0] == ' ' || line[0] == '\t'):
			into[key] += " " + text
		case text[0] == '[':
			section, key = strings.Trim(text, "[]"), ""
		case cut > 0:
			key = section + "." + strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text[:cut])), "_", "-")
			into[key] = text[cut+1:]
		}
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

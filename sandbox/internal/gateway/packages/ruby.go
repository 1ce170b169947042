package packages

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
)

// gemrcPath is where RubyGems finds the user's sources in the container.
const gemrcPath = "/sandbox-gemrc"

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

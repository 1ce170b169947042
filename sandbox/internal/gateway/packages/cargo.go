package packages

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// cargoPath is where Cargo finds the user's registries in the container. It looks in every folder above a project.
const cargoPath = "/.cargo/config.toml"

func (f *finder) findCargo() {
	home := cmp.Or(f.getenv("CARGO_HOME"), filepath.Join(f.home, ".cargo"))
	text := cmp.Or(readConfig(filepath.Join(home, "config")), readConfig(filepath.Join(home, "config.toml")))
	if text == "" {
		return
	}
	var config struct {
		Source map[string]struct {
			ReplaceWith string `toml:"replace-with"`
			Registry    string
		}
		Registries map[string]struct{ Index string }
	}
	if toml.Unmarshal([]byte(text), &config) != nil {
		f.unreadable("Cargo", home)
		return
	}
	index := func(written string) string {
		address, sparse := strings.CutPrefix(written, "sparse+")
		address = f.mirror("Cargo", address)
		if address != "" && sparse {
			return "sparse+" + address
		}
		return address
	}
	var out strings.Builder
	name := config.Source["crates-io"].ReplaceWith
	if address := index(cmp.Or(config.Source[name].Registry, config.Registries[name].Index)); address != "" {
		fmt.Fprintf(&out, "[source.crates-io]\nreplace-with = \"sandbox-mirror\"\n[source.sandbox-mirror]\nregistry = %q\n", address)
	}
	for _, name := range slices.Sorted(maps.Keys(config.Registries)) {
		if address := index(config.Registries[name].Index); address != "" {
			fmt.Fprintf(&out, "[registries.%q]\nindex = %q\n", name, address)
		}
	}
	if out.Len() > 0 {
		f.Files = append(f.Files, File{cargoPath, out.String()})
	}
}

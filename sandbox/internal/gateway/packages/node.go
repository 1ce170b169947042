package packages

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// npmrcPath is where npm finds the user's registries in the container.
const npmrcPath = "/sandbox-npmrc"

// findNPM gives the user's file as npm's global one, so that a project's .npmrc still wins over it.
func (f *finder) findNPM() {
	variable := func(name string) string {
		return cmp.Or(f.getenv("npm_config_"+name), f.getenv("NPM_CONFIG_"+strings.ToUpper(name)))
	}
	registry := f.mirror("npm", variable("registry"))
	f.set("npm_config_registry", registry)
	file := readAssignments(cmp.Or(variable("userconfig"), filepath.Join(f.home, ".npmrc")))
	// Yarn 1 reads npm's file too. Its own variable is no use here, since later versions of Yarn stop at it.
	yarn := f.classicYarnRegistry()
	if file["registry"] == "" {
		file["registry"] = yarn
	} else {
		f.mirror("Yarn", yarn)
	}
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(file)) {
		isOfScope := strings.HasPrefix(key, "@") && strings.HasSuffix(key, ":registry")
		if key != "registry" && !isOfScope {
			continue
		}
		value, _, _ := strings.Cut(file[key], " ")
		if address := f.mirror("npm", strings.Trim(value, `"';`)); address != "" {
			fmt.Fprintf(&text, "%s=%s\n", key, address)
			if key == "registry" {
				registry = cmp.Or(registry, address)
			}
		}
	}
	// Corepack reads none of npm's settings.
	f.set("COREPACK_NPM_REGISTRY", strings.TrimSuffix(registry, "/"))
	if text.Len() > 0 {
		f.Files = append(f.Files, File{npmrcPath, text.String()})
		f.set("npm_config_globalconfig", npmrcPath)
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

package registry

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/docker/cli/cli/config/configfile"

	"github.com/sandbox/sandbox/internal/hostfs/textfile"
)

// DockerConfigDir is the folder of Docker's own client, or "" if there is none to trust.
func DockerConfigDir() string {
	return ifAbsolute(cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(os.Getenv("HOME"), ".docker")))
}

// PodmanConfigDir is the folder of Podman's own client, or "" if there is none to trust.
func PodmanConfigDir() string {
	base := cmp.Or(ifAbsolute(os.Getenv("XDG_CONFIG_HOME")), filepath.Join(os.Getenv("HOME"), ".config"))
	return ifAbsolute(filepath.Join(base, "containers"))
}

// ifAbsolute returns "" for a relative path, which would be read from the workspace.
func ifAbsolute(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	return path
}

// LoadConfig reads Docker's config.json, or Podman's auth.json, which has the same format. A file that cannot be
// opened counts as empty. Even with an error, the result holds the settings that could be read.
func LoadConfig(name string) (*configfile.ConfigFile, error) {
	data, _ := os.ReadFile(name)
	text, _ := textfile.Decode(data)
	file := configfile.New(name)
	if err := file.LoadFromReader(bytes.NewReader(text)); err == nil {
		return file, nil
	}
	// Docker's parser stops at the first login that it cannot decode, so give it the remaining ones singly.
	for key, entry := range file.AuthConfigs {
		single := configfile.New(name)
		single.AuthConfigs[key] = entry
		_ = single.LoadFromReader(strings.NewReader("{}")) // A faulty login stays undecoded.
		file.AuthConfigs[key] = single.AuthConfigs[key]
	}
	// The parser's own message could quote a secret.
	return file, fmt.Errorf("%s is not valid", name)
}

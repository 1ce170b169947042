package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Login is a password or a token.
type Login struct {
	Username, Password, IdentityToken string
}

// hubServer is the name under which Docker keeps the login to docker.io.
const hubServer = "https://index.docker.io/v1/"

// authFile is Docker's config.json or Podman's auth.json.
type authFile struct {
	Auths       map[string]struct{ Auth, Username, Password, IdentityToken string }
	CredsStore  string
	CredHelpers map[string]string
}

// DockerConfigDir is the folder of Docker's own client, or "" if there is none to trust.
func DockerConfigDir() string {
	dir := cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(os.Getenv("HOME"), ".docker"))
	if !filepath.IsAbs(dir) {
		return "" // It would be read from the workspace.
	}
	return dir
}

func authFiles() (files []authFile, err error) {
	for _, name := range []string{
		os.Getenv("REGISTRY_AUTH_FILE"),
		filepath.Join(DockerConfigDir(), "config.json"),
		filepath.Join(os.Getenv("XDG_RUNTIME_DIR"), "containers/auth.json"),
		fmt.Sprintf("/run/containers/%d/auth.json", os.Getuid()),
		filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config")), "containers/auth.json"),
	} {
		if !filepath.IsAbs(name) {
			continue
		}
		data, _ := os.ReadFile(name) // Most of them do not exist.
		if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF"))); len(data) == 0 {
			continue
		}
		var file authFile
		if json.Unmarshal(data, &file) != nil {
			// The parser's own message could quote a secret.
			err = errors.Join(err, fmt.Errorf("%s is not valid", name))
			continue
		}
		files = append(files, file)
	}
	return files, err
}

// lookup returns the first login for a repository or its registry. The error matters only if there is none.
func lookup(ctx context.Context, repository string) (Login, error) {
	files, failure := authFiles()
	for _, file := range files {
		login, err := file.find(ctx, repository)
		if login != (Login{}) {
			return login, nil
		}
		failure = errors.Join(failure, err)
	}
	return Login{}, failure
}

// All returns a login for each registry that the user's files name, for a build, which may pull from any.
func All(ctx context.Context) map[string]Login {
	files, _ := authFiles() // A build that needed the login will say so.
	logins := map[string]Login{}
	for _, file := range slices.Backward(files) {
		for _, key := range slices.Concat(slices.Collect(maps.Keys(file.Auths)), slices.Collect(maps.Keys(file.CredHelpers))) {
			host, _, _ := strings.Cut(scope(key), "/")
			if login, _ := file.find(ctx, host); login != (Login{}) {
				logins[server(host)] = login
			}
		}
	}
	return logins
}

func server(host string) string {
	if host == "docker.io" {
		return hubServer
	}
	return host
}

// scope turns a key of an auth file into a registry, or a registry and a path in it.
func scope(key string) string {
	if _, rest, isURL := strings.Cut(key, "://"); isURL {
		key, _, _ = strings.Cut(rest, "/")
	}
	if key == "index.docker.io" || key == "registry-1.docker.io" {
		return "docker.io"
	}
	return key
}

func (f authFile) find(ctx context.Context, repository string) (login Login, err error) {
	host, _, _ := strings.Cut(repository, "/")
	if helper := cmp.Or(f.CredHelpers[host], f.CredHelpers[server(host)], f.CredsStore); helper != "" {
		if login, err = askHelper(ctx, helper, server(host)); login != (Login{}) {
			return login, nil
		}
	}
	for name := repository; name != "."; name = path.Dir(name) {
		for _, key := range slices.Sorted(maps.Keys(f.Auths)) {
			if scope(key) != name {
				continue
			}
			entry := f.Auths[key]
			login = Login{entry.Username, entry.Password, entry.IdentityToken}
			if pair, err := base64.StdEncoding.DecodeString(entry.Auth); err == nil && len(pair) > 0 {
				login.Username, login.Password, _ = strings.Cut(string(pair), ":")
			}
			if login != (Login{}) {
				return login, nil
			}
		}
	}
	return Login{}, err
}

func askHelper(ctx context.Context, helper, server string) (Login, error) {
	program := "docker-credential-" + helper
	if strings.ContainsRune(helper, '/') {
		return Login{}, fmt.Errorf("%s is not a program's name", program)
	}
	// Long enough to unlock a keychain.
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "get")
	cmd.Dir, cmd.Stdin, cmd.WaitDelay = "/", strings.NewReader(server), time.Second
	output, err := cmd.Output()
	if err != nil {
		if bytes.Contains(output, []byte("credentials not found")) {
			return Login{}, nil
		}
		return Login{}, fmt.Errorf("%s: %w", program, err)
	}
	var answer struct{ Username, Secret string }
	if json.Unmarshal(output, &answer) != nil {
		return Login{}, fmt.Errorf("%s did not answer in JSON", program)
	}
	if answer.Username == "<token>" {
		return Login{IdentityToken: answer.Secret}, nil
	}
	return Login{Username: answer.Username, Password: answer.Secret}, nil
}

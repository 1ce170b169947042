package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/cli/cli/config/configfile"
	"github.com/docker/cli/cli/config/types"
)

// Login is a password or a token.
type Login struct {
	Username, Password, IdentityToken string
}

// hubServer is the name under which Docker keeps the login to docker.io.
const hubServer = "https://index.docker.io/v1/"

// authFiles reads the files that may hold logins, in the order in which they are searched.
func authFiles() (files []*configfile.ConfigFile, failure error) {
	for _, name := range []string{
		os.Getenv("REGISTRY_AUTH_FILE"),
		filepath.Join(DockerConfigDir(), "config.json"),
		filepath.Join(os.Getenv("XDG_RUNTIME_DIR"), "containers/auth.json"),
		fmt.Sprintf("/run/containers/%d/auth.json", os.Getuid()),
		filepath.Join(PodmanConfigDir(), "auth.json"),
	} {
		if !filepath.IsAbs(name) {
			continue
		}
		file, err := LoadConfig(name)
		failure = errors.Join(failure, err)
		files = append(files, file)
	}
	return files, failure
}

// lookup returns the first login for a repository or its registry. The error matters only if there is none.
func lookup(ctx context.Context, repository string) (Login, error) {
	files, failure := authFiles()
	for _, file := range files {
		login, err := find(ctx, file, repository)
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
	// The first file wins, so it is read last.
	for _, file := range slices.Backward(files) {
		keys := slices.Collect(maps.Keys(file.AuthConfigs))
		keys = slices.AppendSeq(keys, maps.Keys(file.CredentialHelpers))
		for _, key := range keys {
			host, _, _ := strings.Cut(scope(key), "/")
			login, _ := find(ctx, file, host)
			if login != (Login{}) {
				logins[server(host)] = login
			}
		}
	}
	return logins
}

// server returns the name under which Docker keeps a registry's login.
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

// find asks the file's credential helper, then looks among its saved logins. Docker's own lookup is not used,
// because it does not know Podman's logins for a part of a registry, such as quay.io/team.
func find(ctx context.Context, file *configfile.ConfigFile, repository string) (Login, error) {
	host, _, _ := strings.Cut(repository, "/")
	helper := cmp.Or(file.CredentialHelpers[host], file.CredentialHelpers[server(host)], file.CredentialsStore)
	var helperErr error
	if helper != "" {
		login, err := askHelper(ctx, helper, server(host))
		if login != (Login{}) {
			return login, nil
		}
		helperErr = err
	}
	for name := repository; name != "."; name = path.Dir(name) {
		for _, key := range slices.Sorted(maps.Keys(file.AuthConfigs)) {
			login := savedLogin(file.AuthConfigs[key])
			if scope(key) == name && login != (Login{}) {
				return login, nil
			}
		}
	}
	return Login{}, helperErr
}

func savedLogin(entry types.AuthConfig) Login {
	return Login{Username: entry.Username, Password: entry.Password, IdentityToken: entry.IdentityToken}
}

package registry

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/must"
)

// npmVersion is what a registry tells of one version of a package.
type npmVersion struct {
	Name    string          `json:"name"`
	Version string          `json:"version"`
	Bin     json.RawMessage `json:"bin,omitempty"`
	// These let a package bring a program for each platform.
	Optional json.RawMessage `json:"optionalDependencies,omitempty"`
	Scripts  json.RawMessage `json:"scripts,omitempty"`
	Dist     struct {
		Tarball   string `json:"tarball"`
		Integrity string `json:"integrity"`
	} `json:"dist"`
}

// NPMTarballs serves packages as `npm pack` makes them, of which a name's first is its latest. Their only dependencies
// may be optional ones.
func NPMTarballs(t testing.TB, tarballs ...string) http.Handler {
	t.Helper()
	files, versions := Files{}, map[string][]npmVersion{}
	for _, tarball := range tarballs {
		v := manifestOf(t, tarball)
		sum := sha512.Sum512([]byte(tarball))
		v.Dist.Tarball = fmt.Sprintf("/%s/-/%s-%s.tgz", v.Name, path.Base(v.Name), v.Version)
		v.Dist.Integrity = "sha512-" + base64.StdEncoding.EncodeToString(sum[:])
		files[v.Dist.Tarball] = tarball
		versions["/"+v.Name] = append(versions["/"+v.Name], v)
		versions["/"+v.Name+"/"+v.Version] = []npmVersion{v}
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		found, isPackage := versions[r.URL.Path]
		if !isPackage {
			files.ServeHTTP(w, r)
			return
		}
		latest, byVersion := found[0], map[string]npmVersion{}
		for _, v := range found {
			v.Dist.Tarball = origin(r) + v.Dist.Tarball
			byVersion[v.Version] = v
		}
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path != "/"+latest.Name {
			_ = json.NewEncoder(w).Encode(byVersion[latest.Version])
			return
		}
		described, _ := json.Marshal(byVersion) // Its raw parts were parsed as JSON.
		fmt.Fprintf(w, `{"name": %q, "dist-tags": {"latest": %q}, "versions": %s}`, latest.Name, latest.Version, described)
	})
}

func manifestOf(t testing.TB, tarball string) (v npmVersion) {
	t.Helper()
	unzipped, err := gzip.NewReader(strings.NewReader(tarball))
	must.Succeed(t, err)
	for files := tar.NewReader(unzipped); ; {
		header, err := files.Next()
		must.Succeed(t, err)
		if matches, _ := path.Match("*/package.json", header.Name); matches {
			must.Succeed(t, json.NewDecoder(files).Decode(&v))
			return v
		}
	}
}

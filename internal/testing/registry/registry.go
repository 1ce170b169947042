// Package registry has package registries for tests to serve on loopback. Each is a handler that speaks enough of the
// real protocol for the real client. Every package in them has version 1.0.0, and says "hello from NAME".
package registry

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testing/must"
)

// Files is content by path. As a handler it serves that content.
type Files map[string]string

func (f Files) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if text, ok := f[r.URL.Path]; ok {
		_, _ = io.WriteString(w, text)
	} else {
		http.NotFound(w, r)
	}
}

// Zip returns the files as a zip archive.
func (f Files) Zip(t testing.TB) string {
	t.Helper()
	var out strings.Builder
	w := zip.NewWriter(&out)
	for name, text := range f {
		file, err := w.Create(name)
		must.Succeed(t, err)
		_, err = io.WriteString(file, text)
		must.Succeed(t, err)
	}
	must.Succeed(t, w.Close())
	return out.String()
}

// Tarball returns the files as a gzipped tar archive.
func (f Files) Tarball(t testing.TB) string {
	t.Helper()
	var out strings.Builder
	z := gzip.NewWriter(&out)
	w := tar.NewWriter(z)
	for name, text := range f {
		must.Succeed(t, w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(text))}))
		_, err := io.WriteString(w, text)
		must.Succeed(t, err)
	}
	must.Succeed(t, errors.Join(w.Close(), z.Close()))
	return out.String()
}

// origin is the address under which a client reached the server.
func origin(r *http.Request) string {
	if r.TLS != nil {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// NPM serves packages that print their greeting when they are required. It accepts, and forgets, what is published.
func NPM(t testing.TB, names ...string) http.Handler {
	t.Helper()
	tarballs := Files{}
	for _, name := range names {
		tarballs["/"+name+"/-/1.0.0.tgz"] = Files{
			"package/package.json": fmt.Sprintf(`{"name": %q, "version": "1.0.0"}`, name),
			"package/index.js":     fmt.Sprintf(`console.log("hello from %s")`, name),
		}.Tarball(t)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path := r.URL.Path + "/-/1.0.0.tgz"
		tarball, isPackage := tarballs[path]
		switch {
		case r.Method == http.MethodPut:
			fmt.Fprint(w, `{"ok": true}`)
		case isPackage:
			sum := sha512.Sum512([]byte(tarball))
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"name": %q, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0":
				{"name": %[1]q, "version": "1.0.0", "dist": {"tarball": %q, "integrity": "sha512-%s"}}}}`,
				r.URL.Path[1:], origin(r)+path, base64.StdEncoding.EncodeToString(sum[:]))
		default:
			tarballs.ServeHTTP(w, r)
		}
	})
}

// Go serves a module whose README, and whose package greet's constant Text, hold its greeting.
func Go(t testing.TB, module string) Files {
	t.Helper()
	return Files{
		"/" + module + "/@v/list":        "v1.0.0\n",
		"/" + module + "/@v/v1.0.0.info": `{"Version": "v1.0.0"}`,
		"/" + module + "/@v/v1.0.0.mod":  "module " + module + "\n",
		"/" + module + "/@v/v1.0.0.zip":  goModule(module).Zip(t),
	}
}

// Wheel returns the file name and the content of a Python package that prints its greeting when it is imported.
func Wheel(t testing.TB, name string) (file, content string) {
	t.Helper()
	info := name + "-1.0.0.dist-info/"
	return name + "-1.0.0-py3-none-any.whl", Files{
		name + ".py":      fmt.Sprintf(`print("hello from %s")`, name),
		info + "METADATA": "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0.0\n",
		info + "WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "RECORD":   "",
	}.Zip(t)
}

// Pip serves a [Wheel], with its index at /simple.
func Pip(t testing.TB, name string) Files {
	t.Helper()
	file, content := Wheel(t, name)
	return Files{"/simple/" + name + "/": fmt.Sprintf(`<!DOCTYPE html><a href="/%s">%[1]s</a>`, file), "/" + file: content}
}

// Cargo serves a sparse index with one crate, whose constant TEXT holds its greeting. The name has at least four letters.
func Cargo(t testing.TB, name string) http.Handler {
	t.Helper()
	crate := Files{
		name + "-1.0.0/Cargo.toml": fmt.Sprintf("[package]\nname = %q\nversion = \"1.0.0\"\n", name),
		name + "-1.0.0/src/lib.rs": fmt.Sprintf("pub const TEXT: &str = \"hello from %s\";\n", name),
	}.Tarball(t)
	entry := fmt.Sprintf(`{"name": %q, "vers": "1.0.0", "deps": [], "cksum": "%x", "features": {}, "yanked": false}`, name, sha256.Sum256([]byte(crate)))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		Files{
			"/config.json": fmt.Sprintf(`{"dl": "%s/crates"}`, origin(r)),
			"/" + name[:2] + "/" + name[2:4] + "/" + name: entry,
			"/crates/" + name + "/1.0.0/download":         crate,
		}.ServeHTTP(w, r)
	})
}

// Maven serves the parent POM example.test:NAME, whose description is its greeting. A project can inherit from it and
// be validated with no plugin.
func Maven(name string) Files {
	return Files{fmt.Sprintf("/example/test/%s/1.0.0/%[1]s-1.0.0.pom", name): fmt.Sprintf(`<project><modelVersion>4.0.0</modelVersion>
		<groupId>example.test</groupId><artifactId>%s</artifactId><version>1.0.0</version><packaging>pom</packaging>
		<description>hello from %[1]s</description></project>`, name)}
}

// GoSum returns the go.sum of a project that requires a module which [Go] serves.
func GoSum(t testing.TB, module string) string {
	t.Helper()
	hash := func(files Files) string {
		sum := sha256.New()
		for _, name := range slices.Sorted(maps.Keys(files)) {
			fmt.Fprintf(sum, "%x  %s\n", sha256.Sum256([]byte(files[name])), name)
		}
		return "h1:" + base64.StdEncoding.EncodeToString(sum.Sum(nil))
	}
	files := goModule(module)
	return fmt.Sprintf("%s v1.0.0 %s\n%[1]s v1.0.0/go.mod %[3]s\n", module, hash(files), hash(Files{"go.mod": files[module+"@v1.0.0/go.mod"]}))
}

func goModule(module string) Files {
	root := module + "@v1.0.0/"
	return Files{
		root + "go.mod":   "module " + module + "\n",
		root + "README":   "hello from " + module + "\n",
		root + "greet.go": fmt.Sprintf("package greet\n\nconst Text = %q\n", "hello from "+module),
	}
}

package enginetest

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	imagespec "github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// The login that a Registry wants.
const (
	RegistryUser     = "reader"
	RegistryPassword = "pass:word-canary"
)

// Registry serves one image of one layer, as app:1, on loopback and behind a password. It returns its host and port.
func Registry(t testing.TB, rootfs []byte, config ocispec.ImageConfig) string {
	t.Helper()
	type blob struct {
		ocispec.Descriptor
		data []byte
	}
	routes := map[string]blob{"/v2/": {}}
	add := func(kind, mediaType string, data []byte, err error) blob {
		if err != nil {
			t.Fatal(err)
		}
		b := blob{ocispec.Descriptor{MediaType: mediaType, Digest: digest.FromBytes(data), Size: int64(len(data))}, data}
		routes["/v2/app/"+kind+"/"+b.Digest.String()] = b
		return b
	}
	var packed bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = zip.Write(rootfs)
	err := zip.Close()
	layer := add("blobs", ocispec.MediaTypeImageLayerGzip, packed.Bytes(), err)
	data, err := json.Marshal(ocispec.Image{
		Author:   rand.Text(), // No engine holds this image yet.
		Platform: ocispec.Platform{OS: "linux", Architecture: runtime.GOARCH}, Config: config,
		RootFS: ocispec.RootFS{Type: "layers", DiffIDs: []digest.Digest{digest.FromBytes(rootfs)}},
	})
	image := add("blobs", ocispec.MediaTypeImageConfig, data, err)
	data, err = json.Marshal(ocispec.Manifest{
		Versioned: imagespec.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageManifest,
		Config: image.Descriptor, Layers: []ocispec.Descriptor{layer.Descriptor},
	})
	routes["/v2/app/manifests/1"] = add("manifests", ocispec.MediaTypeImageManifest, data, err)

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refuse := func(status int, code, message string) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_, _ = w.Write([]byte(`{"errors":[{"code":"` + code + `","message":"` + message + `"}]}`))
		}
		b, found := routes[r.URL.Path]
		user, password, _ := r.BasicAuth()
		switch {
		case user != RegistryUser || password != RegistryPassword:
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			refuse(http.StatusUnauthorized, "UNAUTHORIZED", "authentication required")
		case !found:
			refuse(http.StatusNotFound, "MANIFEST_UNKNOWN", "manifest unknown")
		default:
			w.Header().Set("Content-Type", b.MediaType)
			w.Header().Set("Content-Length", strconv.Itoa(len(b.data)))
			w.Header().Set("Docker-Content-Digest", b.Digest.String())
			_, _ = w.Write(b.data)
		}
	}))
	t.Cleanup(server.Close)
	return strings.TrimPrefix(server.URL, "http://")
}

package gateway

import (
	"crypto/x509"
	"encoding/pem"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// maxBundle bounds the bytes of one file of certificates.
const maxBundle = 4 << 20

// trust holds the certificate authorities that the user has added to the host. Nothing is read until it is needed.
type trust struct {
	// extra is their PEM form.
	extra func() []byte
	// pool is the system's authorities and the extra ones.
	pool func() *x509.CertPool
}

func newTrust(getenv func(string) string) *trust {
	t := &trust{extra: sync.OnceValue(func() []byte { return certificatesIn(authorityFiles(getenv)) })}
	t.pool = sync.OnceValue(func() *x509.CertPool {
		pool, err := x509.SystemCertPool()
		if err != nil {
			pool = x509.NewCertPool()
		}
		pool.AppendCertsFromPEM(t.extra())
		return pool
	})
	return t
}

// authorityFiles lists the files that the usual variables name, and those where an administrator adds authorities.
func authorityFiles(getenv func(string) string) []string {
	var files []string
	variables := []string{
		"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
		"GIT_SSL_CAINFO", "PIP_CERT", "CARGO_HTTP_CAINFO",
	}
	for _, name := range variables {
		files = append(files, getenv(name))
	}
	folders := []string{"/usr/local/share/ca-certificates", "/etc/pki/ca-trust/source/anchors", "/etc/ca-certificates/trust-source/anchors"}
	for _, folder := range append(folders, filepath.SplitList(getenv("SSL_CERT_DIR"))...) {
		// The system's own folder has hundreds of files, and every image has its like.
		if filepath.Clean(folder) == "/etc/ssl/certs" || !filepath.IsAbs(folder) {
			continue
		}
		// Debian takes them from subfolders too, and companies' installers put them there.
		for _, pattern := range []string{"*", "*/*"} {
			names, _ := fs.Glob(os.DirFS(folder), pattern)
			for _, name := range names {
				files = append(files, filepath.Join(folder, name))
			}
		}
	}
	return files
}

// certificatesIn takes certificates alone, each once: such a file may hold a private key as well.
func certificatesIn(files []string) []byte {
	var out []byte
	seenFile, seen := map[string]bool{}, map[string]bool{}
	for _, file := range files {
		// A relative path would be read from the workspace.
		if !filepath.IsAbs(file) || seenFile[file] {
			continue
		}
		seenFile[file] = true
		if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxBundle {
			continue
		}
		data, _ := os.ReadFile(file)
		for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" && !seen[string(block.Bytes)] {
				seen[string(block.Bytes)] = true
				out = append(out, pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: block.Bytes})...)
			}
		}
	}
	return out
}

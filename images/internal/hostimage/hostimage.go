// Package hostimage plans the image "host", on the host: an empty image, with this machine's programs mounted
// read-only. It trusts what root has put on the machine not to be hostile, and masks the places where secrets are
// usually kept. It cannot know of a secret that somebody has stored elsewhere under /usr.
package hostimage

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/hostfs/dirs"
	"github.com/sandbox/sandbox/profiles"
)

// Machine is the host, and what a session mounts from it.
type Machine struct {
	// Root is where the machine's files are: "/", except in tests. The other paths are as the machine spells them.
	Root      string
	Dirs      dirs.Dirs
	Workspace string
	Mounts    []profiles.Mount
	// Path is the user's PATH.
	Path string
}

// Plan is what makes a container of the image.
type Plan struct {
	// Skeleton is the image itself, as a tar archive. It holds nothing of the machine but where its links point.
	Skeleton []byte
	Mounts   []engine.Mount
	// Path is the container's PATH.
	Path string
}

// systemFolders hold the programs. Where /usr is merged, all but the first are links into it.
func systemFolders() []string {
	return []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"}
}

// linkEntries are what the programs need to be found and loaded, and to find fonts. They hold paths only.
func linkEntries() []string {
	return []string{"/etc/alternatives", "/etc/ld.so.cache", "/etc/ld-musl-*.path", "/var/cache/fontconfig"}
}

// dataEntries are public by convention. Private files that somebody has put among them are masked.
func dataEntries() []string {
	return []string{
		"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem", "/etc/ssl/openssl.cnf",
		"/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/tls/openssl.cnf", "/etc/pki/java/cacerts",
		"/etc/pki/ca-trust/extracted", "/etc/ca-certificates/extracted", "/etc/crypto-policies/back-ends",
		"/var/lib/ca-certificates",
		"/etc/localtime", "/etc/os-release", "/etc/protocols", "/etc/services",
		"/etc/fonts", "/etc/chromium.d",
		"/etc/java", "/etc/java-*", "/etc/maven/m2.conf", "/etc/maven/logging",
	}
}

// maskedFolders hold the settings, sources and data of what was installed by hand.
func maskedFolders() []string {
	return []string{
		"/usr/etc", "/usr/src", "/usr/home",
		"/usr/local/etc", "/usr/local/src", "/usr/local/var", "/usr/local/ssl/private",
	}
}

// Usable reports whether the machine keeps its programs where the image looks. NixOS and Guix do not.
func (m Machine) Usable() bool {
	shell, ok := m.resolve("/bin/sh")
	return ok && inSystem(shell)
}

// Plan looks at the machine as it is now, and makes the masks that it needs in the cache.
func (m Machine) Plan(ctx context.Context) (Plan, error) {
	v := newView(m)
	for _, path := range systemFolders() {
		v.show(path)
	}
	for _, path := range m.expand(linkEntries()) {
		v.show(path)
	}
	for _, path := range m.expand(dataEntries()) {
		if v.show(path) {
			v.maskPrivate(path)
		}
	}
	private := slices.Concat(maskedFolders(), []string{m.Dirs.Home}, m.Dirs.Own())
	// The folder above the user's home may hold those of other users.
	if homes := filepath.Dir(m.Dirs.Home); filepath.Base(homes) == "home" {
		private = append(private, homes)
	}
	for _, path := range append(private, m.SocketsIn(systemFolders()...)...) {
		v.mask(path)
	}
	if err := v.makeRoom(); err != nil {
		return Plan{}, err
	}
	mounts, err := v.mounts(ctx)
	if err != nil {
		return Plan{}, err
	}
	skeleton, err := v.skeleton()
	return Plan{Skeleton: skeleton, Mounts: mounts, Path: m.containerPath()}, err
}

// real returns where this process finds a path of the machine.
func (m Machine) real(path string) string { return filepath.Join(m.Root, path) }

func (m Machine) lstat(path string) (fs.FileInfo, error) { return os.Lstat(m.real(path)) }

func (m Machine) exists(path string) bool {
	_, err := m.lstat(path)
	return err == nil
}

// resolve follows the links in a path that exists.
func (m Machine) resolve(path string) (string, bool) {
	resolved, err := filepath.EvalSymlinks(m.real(path))
	if err != nil || !dirs.Within(m.Root, resolved) {
		return "", false
	}
	return m.spell(resolved), true
}

// spell is the inverse of real.
func (m Machine) spell(path string) string {
	return filepath.Join("/", strings.TrimPrefix(path, m.Root))
}

func (m Machine) expand(patterns []string) []string {
	var paths []string
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(m.real(pattern)) // the patterns are well formed
		for _, match := range matches {
			paths = append(paths, m.spell(match))
		}
	}
	return paths
}

func inSystem(path string) bool { return inAny(systemFolders(), path) }

func inAny(folders []string, path string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return dirs.Within(folder, path) })
}

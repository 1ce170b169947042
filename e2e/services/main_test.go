// Package services tests real databases and their real clients: as services of a profile, and as servers on the
// host's loopback. The images are made from this machine's Debian packages. The official images are not run.
package services

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/engine/enginetest"
	"github.com/sandbox/sandbox/internal/testing/harness"
	"github.com/sandbox/sandbox/internal/testing/machine"
	"github.com/sandbox/sandbox/internal/testing/must"
)

func TestMain(m *testing.M) { harness.Main(m) }

// redisProgram is Redis's server when it is run under that name. Its package, unlike the server's, starts no daemon.
const redisProgram = "/usr/bin/redis-check-rdb"

// postgresFolder returns the folder of the installed PostgreSQL, such as /usr/lib/postgresql/15.
func postgresFolder(t *testing.T) string {
	initdb := machine.NeedFile(t, "/usr/lib/postgresql/*/bin/initdb", "PostgreSQL")
	return filepath.Dir(filepath.Dir(initdb))
}

// postgresImage asks of its container what the official image does: an ordinary user with a name, a volume that this
// user owns, a folder for the socket, and a password among its variables.
func postgresImage(t *testing.T) string {
	const entrypoint = `#!/bin/sh -e
[ -n "$POSTGRES_PASSWORD" ] || { echo "give POSTGRES_PASSWORD" >&2; exit 1; }
echo "$POSTGRES_PASSWORD" >/tmp/password
initdb --no-sync --username postgres --pwfile /tmp/password --auth scram-sha-256 --locale C
exec "$@"
`
	folder := postgresFolder(t)
	programs := []string{folder + "/bin/postgres", folder + "/bin/initdb", folder + "/lib/plpgsql.so", folder + "/lib/dict_snowball.so"}
	data := []string{"/usr/share/postgresql/" + filepath.Base(folder), "/usr/share/zoneinfo/Etc"}
	return buildImage(t, "postgres", entrypoint, programs, data,
		"ENV PGDATA=/var/lib/postgresql/data", "ENV PATH=/bin:"+folder+"/bin", "VOLUME /var/lib/postgresql/data", `CMD ["postgres"]`)
}

func redisImage(t *testing.T) string {
	machine.NeedFile(t, redisProgram, "Redis")
	const entrypoint = "#!/bin/sh -e\nln -s " + redisProgram + " /tmp/redis-server\nexec \"$@\"\n"
	return buildImage(t, "redis", entrypoint, []string{redisProgram}, nil, "ENV PATH=/bin:/tmp", "WORKDIR /data", `CMD ["redis-server"]`)
}

// buildImage makes an image of busybox, programs with their libraries, and folders of data. It is made once and kept.
func buildImage(t *testing.T, name, entrypoint string, programs, data []string, settings ...string) string {
	t.Helper()
	ref := fmt.Sprintf("localhost/sandbox-test-%s:1-%.6x", name, sha256.Sum256(fmt.Append(nil, entrypoint, programs, data, settings)))
	settings = append(settings, `ENTRYPOINT ["/entrypoint"]`)
	harness.ImportOnce(t, ref, func() []byte { return imageFiles(t, entrypoint, programs, data) }, settings...)
	return ref
}

// imageFiles returns the tar archive for [buildImage].
func imageFiles(t *testing.T, entrypoint string, programs, data []string) []byte {
	// Two blocks of zeros end an archive, and more files are to follow.
	busybox := enginetest.Busybox(t)
	archive := bytes.NewBuffer(busybox[:len(busybox)-2*512])
	w := tar.NewWriter(archive)
	add := func(path string, content []byte) {
		must.Succeed(t, w.WriteHeader(&tar.Header{Name: path[1:], Mode: 0o755, Size: int64(len(content))}))
		_, err := w.Write(content)
		must.Succeed(t, err)
	}
	must.Succeed(t, w.WriteHeader(&tar.Header{Name: "var/run", Typeflag: tar.TypeSymlink, Linkname: "/run"}))
	add("/entrypoint", []byte(entrypoint))
	for _, path := range slices.Concat(programs, libraries(t, programs), filesIn(t, data)) {
		content, err := os.ReadFile(path)
		must.Succeed(t, err)
		add(path, content)
	}
	must.Succeed(t, w.Close())
	return archive.Bytes()
}

func libraries(t *testing.T, programs []string) []string {
	out, err := exec.Command("ldd", programs...).Output()
	must.Succeed(t, err)
	var paths []string
	for _, match := range regexp.MustCompile(`(/\S+) \(0x`).FindAllStringSubmatch(string(out), -1) {
		paths = append(paths, match[1])
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func filesIn(t *testing.T, folders []string) []string {
	var paths []string
	for _, folder := range folders {
		must.Succeed(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && !strings.Contains(path, "/man/") {
				paths = append(paths, path)
			}
			return err
		}))
	}
	return paths
}

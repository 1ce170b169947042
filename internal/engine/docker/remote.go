package docker

// A remote daemon gets one volume for each session. It holds the guest, the small files and the folders of a shipment,
// and a container gets each as a bind mount from the volume's place on the daemon's machine.

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"sync"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/volume"
	"github.com/docker/docker/client"

	"github.com/sandbox/sandbox/internal/engine"
)

const (
	// volumeTarget is where a container has the whole volume, so that the daemon counts it as in use and no
	// `docker volume prune` empties a running session. The mount is read-only.
	volumeTarget = "/sandbox-volume"
	// sealed is the volume's one folder. It has no permissions, so nothing in it can be reached through volumeTarget.
	sealed = "sealed"
	// fileMode is that of every file in the volume.
	fileMode = 0o555
)

// OpenRemote connects to Docker or Podman on another machine. dial gives a connection that is encrypted already.
func OpenRemote(ctx context.Context, address *url.URL, dial func(context.Context) (net.Conn, error)) (*Engine, error) {
	transport := &http.Transport{
		DialContext:         func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
		MaxIdleConnsPerHost: 4, IdleConnTimeout: 30 * time.Second,
	}
	e, err := open(ctx, address.String(), client.WithHost(address.Scheme+"://"+address.Host),
		client.WithHTTPClient(&http.Client{Transport: transport, CheckRedirect: client.CheckRedirect}))
	if err != nil {
		return nil, err
	}
	info := &e.daemon.Info
	info.Endpoint = address.String()
	info.Remote = true
	info.Native = false
	info.UID, info.GID = engine.RemoteUser.UID, engine.RemoteUser.GID
	// No file there is the user's own, so shifted ids do no harm.
	e.daemon.Remapped = false
	return e, nil
}

// uploads is what this connection has put in volumes.
type uploads struct {
	// mu keeps one start from replacing a file that another is mounting.
	mu sync.Mutex
	// done is keyed by a volume's name, its time of creation and a part's name.
	done map[string]bool
}

// part is a file or folder in a volume.
type part struct {
	name   string
	isFile bool
	// A file has the bytes of the host's file at program or, if that is empty, content.
	program string
	content []byte
}

// ship puts a spec's shipment in the session's volume, and returns the volume's name and the mounts of its parts.
func (e *Engine) ship(ctx context.Context, spec engine.Spec) (string, []engine.Mount, error) {
	session, store := spec.Labels[engine.SessionLabel], spec.Labels[engine.StoreLabel]
	name := fmt.Sprintf("sandbox-%s-%.4x", session, sha256.Sum256([]byte(store)))
	v, err := e.api.VolumeCreate(ctx, volume.CreateOptions{Name: name, Driver: "local", Labels: spec.Labels})
	if err != nil {
		return "", nil, fmt.Errorf("create the session's volume: %w", err)
	}
	e.uploads.mu.Lock()
	defer e.uploads.mu.Unlock()
	var mounts []engine.Mount
	missing := map[string]part{}
	add := func(p part, target string, writable bool) {
		mounts = append(mounts, engine.Mount{Source: path.Join(v.Mountpoint, sealed, p.name), Target: target, Writable: writable})
		key := name + v.CreatedAt + p.name
		if !e.uploads.done[key] {
			missing[key] = p
		}
	}
	// The guest's own name stands for its content.
	add(part{name: "guest-" + filepath.Base(spec.Shipment.Guest), program: spec.Shipment.Guest, isFile: true}, spec.Command[0], false)
	for _, file := range spec.Shipment.Files {
		add(part{name: fmt.Sprintf("file-%.12x", sha256.Sum256(file.Content)), content: file.Content, isFile: true}, file.Target, false)
	}
	for _, folder := range spec.Shipment.Folders {
		add(part{name: "folder-" + folder.Name}, folder.Target, folder.Writable)
	}
	if len(missing) == 0 {
		return name, mounts, nil
	}
	if err := e.upload(ctx, spec, name, missing); err != nil {
		return "", nil, fmt.Errorf("fill the session's volume: %w", err)
	}
	for key := range missing {
		e.uploads.done[key] = true
	}
	return name, mounts, nil
}

// upload writes parts to a volume. The only way into one is through a container, which is never started.
func (e *Engine) upload(ctx context.Context, spec engine.Spec, volumeName string, parts map[string]part) (err error) {
	image, err := e.cachedImage(ctx, spec.Image)
	if err != nil {
		return err
	}
	// The daemon fills a new volume with what the image has at its target, links included. No image has a random path.
	target := "/" + rand.Text()
	user := spec.RunsAs(e.Info())
	created, err := e.api.ContainerCreate(ctx,
		&container.Config{Image: image.ID, Entrypoint: []string{target}, User: user.String(), Labels: spec.Labels, NetworkDisabled: true},
		&container.HostConfig{NetworkMode: "none", Mounts: []mount.Mount{{Type: mount.TypeVolume, Source: volumeName, Target: target}}}, nil, nil, "")
	if err != nil {
		return err
	}
	defer func() {
		cleanup, cancel := engine.Detach(ctx)
		defer cancel()
		err = errors.Join(err, e.Remove(cleanup, created.ID))
	}()
	var wanted []part
	for _, p := range parts {
		if p.program == "" || !e.holds(ctx, created.ID, path.Join(target, sealed, p.name), p.program) {
			wanted = append(wanted, p)
		}
	}
	archive, feed := io.Pipe()
	defer archive.Close()
	go func() { feed.CloseWithError(writeParts(feed, wanted, user)) }()
	return e.api.CopyToContainer(ctx, created.ID, target, archive, container.CopyToContainerOptions{})
}

// holds reports whether an earlier upload of a program has run to its end.
func (e *Engine) holds(ctx context.Context, id, there, program string) bool {
	ours, err := os.Stat(program)
	if err != nil {
		return false
	}
	theirs, err := e.api.ContainerStatPath(ctx, id, there)
	return err == nil && theirs.Size == ours.Size() && theirs.Mode.Perm() == fileMode
}

func writeParts(out io.Writer, parts []part, user engine.User) error {
	// gzip writes a few hundred bytes at a time. Unbuffered, each write is a packet of its own, and over ssh the guest takes seconds.
	buffered := bufio.NewWriterSize(out, 256<<10)
	packed, _ := gzip.NewWriterLevel(buffered, gzip.BestSpeed) // The level is valid.
	w := tar.NewWriter(packed)
	if err := w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: sealed + "/"}); err != nil {
		return err
	}
	for _, p := range parts {
		if err := p.write(w, user); err != nil {
			return err
		}
	}
	return errors.Join(w.Close(), packed.Close(), buffered.Flush())
}

func (p part) write(w *tar.Writer, user engine.User) (err error) {
	content := p.content
	if p.program != "" {
		content, err = os.ReadFile(p.program)
		if err != nil {
			return err
		}
	}
	header := tar.Header{Typeflag: tar.TypeDir, Name: sealed + "/" + p.name, Mode: 0o755, Uid: user.UID, Gid: user.GID, ModTime: time.Now()}
	if p.isFile {
		header.Typeflag = tar.TypeReg
		header.Mode = fileMode
		header.Size = int64(len(content))
	}
	if err := w.WriteHeader(&header); err != nil {
		return err
	}
	_, err = w.Write(content)
	return err
}

// Kept implements engine.Keeper.
func (e *Engine) Kept(ctx context.Context) ([]engine.Record, error) {
	list, err := e.api.VolumeList(ctx, volume.ListOptions{Filters: filters.NewArgs(filters.Arg("label", engine.SessionLabel))})
	if err != nil {
		return nil, fmt.Errorf("list %s's volumes: %w", e.name(), err)
	}
	var records []engine.Record
	for _, v := range list.Volumes {
		records = append(records, engine.NewRecord(v.Name, v.Labels, time.Time{}))
	}
	return records, nil
}

// Forget implements engine.Keeper.
func (e *Engine) Forget(ctx context.Context, id string) error {
	err := e.api.VolumeRemove(ctx, id, false)
	if err != nil && !cerrdefs.IsNotFound(err) && !cerrdefs.IsConflict(err) {
		return fmt.Errorf("remove the volume %s: %w", id, err)
	}
	return nil
}

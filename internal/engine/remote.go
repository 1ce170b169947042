package engine

import "context"

// RemoteUser runs the containers of a remote engine, where the user's own ids mean nothing.
var RemoteUser = User{UID: 1000, GID: 1000}

// Shipment is what a spec asks of a remote engine in place of Mounts. All else that a container needs reaches it over
// its stream.
type Shipment struct {
	// Guest is the host's path of the program that the spec's Command starts. The engine gets it into the container,
	// where no command may be able to change it. It may choose another place than the Command's first word.
	Guest   string
	Files   []File
	Folders []Folder
	// Keep says that the session is likely to be continued. A cluster keeps the Folders only then, since that takes a volume.
	Keep bool
}

// File is a small read-only file. It lies in no Folder, but may lie in a scratch folder.
type File struct {
	Target  string
	Content []byte
}

// Folder mounts a folder of the engine's own disk at Target. It belongs to the container's user. No Target lies in
// another, but one may lie in a scratch folder.
type Folder struct {
	// Name is of lower-case letters and digits. Folders of one name are the same folder. It starts empty, or else as
	// the last container of the same session left it.
	Name     string
	Target   string
	Writable bool
}

// Keeper is a remote engine that keeps a session's folders for its next container. They are a cache: the host has
// the same files, and sends them again if they are gone.
type Keeper interface {
	// Kept lists the sessions' folders, one record for each session.
	Kept(ctx context.Context) ([]Record, error)
	// Forget removes the folders of a record. If a container has them they stay for now, which is no error.
	Forget(ctx context.Context, id string) error
}

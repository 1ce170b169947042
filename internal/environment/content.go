package environment

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"time"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
)

// Content sums up an environment's files.
type Content struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
	// Fingerprint covers every name, and each file's size and time of modification. It reads no file.
	Fingerprint string `json:"fingerprint"`
}

// Tree is a part of an environment, and where a session has it.
type Tree struct {
	// Place is relative to the workspace, and empty for the home folder.
	Place string
	// At is relative to the session's folder.
	At string
}

// stored returns the tree's path in a version's content.
func (t Tree) stored() string {
	if t.Place == "" {
		return "home"
	}
	return "files/" + t.Place
}

// list scans the content of a version.
func list(ctx context.Context, version string) (*nofollow.Node, Content, error) {
	top, err := nofollow.Own(filepath.Join(version, contentDir))
	if err != nil {
		return nil, Content{}, err
	}
	defer top.Close()
	root, err := top.Scan(ctx, nil)
	if err != nil {
		return nil, Content{}, err
	}
	var content Content
	hash := sha256.New()
	root.Walk("", func(rel string, node *nofollow.Node) bool {
		fmt.Fprintf(hash, "%s\x00", rel)
		if node.Err != nil {
			err = fmt.Errorf("list %s: %w", rel, node.Err)
		}
		if node.Mode.IsRegular() {
			// Whole seconds survive a backup.
			fmt.Fprintf(hash, "%d %d\x00", node.Size, node.Mtime/int64(time.Second))
			content.Files++
			content.Bytes += node.Size
		}
		return true
	})
	content.Fingerprint = hex.EncodeToString(hash.Sum(nil))
	return root, content, err
}

// Check returns an error that wraps ErrDamaged unless the environment's files are as set-up left them.
func (st Store) Check(ctx context.Context, r Record) error {
	_, err := st.listChecked(ctx, r)
	return err
}

func (st Store) listChecked(ctx context.Context, r Record) (*nofollow.Node, error) {
	root, content, err := list(ctx, st.version(r))
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, fmt.Errorf("%w: its files cannot be listed", ErrDamaged)
	case content != r.Content:
		return nil, fmt.Errorf("%w: some of its files were changed or removed", ErrDamaged)
	}
	return root, nil
}

// move renames a path beneath one folder to a path beneath another, and makes the folders above that.
func move(from *nofollow.Dir, rel string, to *nofollow.Dir, toRel string) error {
	dir, toName := nofollow.Split(toRel)
	target, err := to.MakeSub(dir)
	if err != nil {
		return err
	}
	defer target.Close()
	return from.In(rel, func(source *nofollow.Dir, name string) error { return source.Rename(name, target, toName) })
}

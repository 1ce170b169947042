package workspace

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"

	"github.com/sandbox/sandbox/internal/hostfs/nofollow"
	"github.com/sandbox/sandbox/internal/workspace/internal/git"
)

// heldDeletion is a deletion that is withheld, because the file's content lives on only in one that is left out.
type heldDeletion struct {
	Change
	survivor string
}

// holdBack withholds the deletion of a file that the session moved to an ignored or withheld path. Applying only that
// half of the move would lose the file. copied is the private copy.
func (c *comparison) holdBack(ctx context.Context, copied *nofollow.Node) (err error) {
	leavesOut := c.out.Ignored > 0 || len(c.out.Withheld) > 0 || len(c.state.Places) > 0
	if !c.state.Copy || !leavesOut {
		return nil
	}
	// Only a file with the size of a deleted one needs to be read.
	sizes, pending := map[int64]bool{}, map[string]bool{}
	for _, f := range c.out.Files {
		pending[f.Path] = true
		if f.Kind == Deleted && f.old.at.Size > 0 {
			sizes[f.old.at.Size] = true
		}
	}
	if len(sizes) == 0 {
		return nil
	}
	if len(c.state.Places) > 0 {
		if copied, err = c.whole(); err != nil {
			return err
		}
	}
	// The files that may have a deleted one's content: those that the folder has or will get, and the others.
	var arriving, leftOut []string
	copied.Walk("", func(rel string, n *nofollow.Node) bool {
		if n.Mode.IsDir() || !sizes[n.Size] {
			return true
		}
		e := c.root.find(rel)
		if pending[rel] || e.isFile() && e.untouched(c.out.base, c.top, rel, n.Stat) {
			arriving = append(arriving, rel)
		} else {
			leftOut = append(leftOut, rel)
		}
		return true
	})
	survivors := c.byContent(ctx, leftOut)
	if len(survivors) == 0 {
		return ctx.Err()
	}
	for sum := range c.byContent(ctx, arriving) {
		delete(survivors, sum)
	}
	c.out.Files = slices.DeleteFunc(c.out.Files, func(f Change) bool {
		if f.Kind != Deleted {
			return false
		}
		survivor, held := survivors[digestOf(f.old.open())]
		if held {
			c.out.held = append(c.out.held, heldDeletion{f, survivor})
			const reason = "its deletion is held back, since its content lives on only in %s, which is left out; name it to apply it"
			c.out.Withheld = append(c.out.Withheld, Withheld{f.Path, fmt.Sprintf(reason, git.Quote(survivor))})
		}
		return held
	})
	return ctx.Err()
}

// byContent returns one of these paths of the copy for each content that they have.
func (c *comparison) byContent(ctx context.Context, paths []string) map[digest]string {
	found := map[digest]string{}
	for _, rel := range paths {
		if ctx.Err() != nil {
			break
		}
		if content, _, err := c.top.Content(rel); err == nil {
			found[digestOf(io.LimitReader(content, maxFile))] = rel
			content.Close()
		}
	}
	return found
}

// digestOf sums as much as can be read.
func digestOf(content io.Reader) digest {
	hash := sha256.New()
	_, _ = io.Copy(hash, content)
	return digest(hash.Sum(nil))
}

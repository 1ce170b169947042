package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/docker/go-units"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/termtext"
)

// imageKind says where a listed image comes from.
type imageKind string

const (
	kindHost     imageKind = "host"
	kindStandard imageKind = "standard"
	kindProject  imageKind = "project"
	kindOther    imageKind = "other"
)

// listOrder is the order of the kinds in a list.
var listOrder = []imageKind{kindHost, kindStandard, kindProject, kindOther}

// listed is an image that --image can name. Its JSON form is the output of `sandbox image list --json`.
type listed struct {
	Name string    `json:"name"`
	Kind imageKind `json:"kind"`
	// Auto marks what "auto" takes for a project that brings no image.
	Auto    bool      `json:"auto"`
	ID      string    `json:"id,omitempty"`
	Size    int64     `json:"size,omitempty"`
	Created time.Time `json:"created,omitzero"`
}

// List prints "host" if it can work, and then the engine's images, ours first.
func List(ctx context.Context, e engine.Engine, w io.Writer, asJSON bool) error {
	entries, err := list(ctx, e)
	if err != nil {
		return err
	}
	if asJSON {
		return termtext.WriteJSON(w, entries)
	}
	return writeTable(w, entries)
}

// Held returns the preferred name or what "auto" takes, whichever is listed first, or "" if the engine has neither.
func Held(ctx context.Context, e engine.Engine, preferred string) (string, error) {
	entries, err := list(ctx, e)
	for _, entry := range entries {
		if entry.Auto || entry.Name == preferred {
			return entry.Name, nil
		}
	}
	return "", err
}

func list(ctx context.Context, e engine.Engine) ([]listed, error) {
	found, err := e.ListImages(ctx)
	if err != nil {
		return nil, err
	}
	entries := []listed{}
	for _, image := range found {
		entry := listed{Name: image.Ref, Kind: kindOther, ID: image.ID, Size: image.Size, Created: image.Created}
		switch {
		case strings.HasPrefix(image.Ref, hostRepo+":"):
			continue // empty without its mounts
		case image.Ref == standardRef:
			entry.Kind = kindStandard
			entry.Auto = true
		case strings.HasPrefix(image.Ref, projectRepo+":"):
			entry.Kind = kindProject
		}
		entries = append(entries, entry)
	}
	if (Request{}).checkHost(e.Info()) == nil {
		hasStandard := slices.ContainsFunc(entries, func(e listed) bool { return e.Kind == kindStandard })
		entries = append(entries, listed{Name: "host", Kind: kindHost, Auto: !hasStandard})
	}
	slices.SortFunc(entries, func(a, b listed) int {
		byKind := cmp.Compare(slices.Index(listOrder, a.Kind), slices.Index(listOrder, b.Kind))
		return cmp.Or(byKind, cmp.Compare(a.Name, b.Name))
	})
	return entries, nil
}

func writeTable(w io.Writer, entries []listed) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "IMAGE\tKIND\tSIZE\tCREATED")
	for _, entry := range entries {
		kind, size, created := entry.Kind, "-", "-"
		if entry.Auto {
			kind += " (auto)"
		}
		if entry.ID != "" {
			size, created = units.HumanSizeWithPrecision(float64(entry.Size), 3), entry.Created.Format(time.DateOnly)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", termtext.Line(entry.Name), kind, size, created)
	}
	return table.Flush()
}

// Describe says, in a line, which image a session would get and what has to happen first. It changes nothing.
func Describe(ctx context.Context, e engine.Engine, c policy.Resolved) (string, error) {
	r := Request{Config: c}
	const host = "host: this machine's /usr, read-only"
	name := c.Profile.Image
	switch {
	case name == "host":
		return host, r.checkHost(e.Info())
	case filepath.IsAbs(name):
		return name + ", built on first use", nil
	case name != "" && name != "auto":
		_, err := e.Image(ctx, name)
		if errors.Is(err, engine.ErrNoImage) && pullable(name) {
			return name + ", pulled on first use", nil
		}
		return name, err
	}
	own := ""
	if found, err := r.recipeIn(c.Workspace).files.Find(); err == nil {
		own = fmt.Sprintf("that of %s, given trust or your yes; otherwise ", found.Name())
	}
	_, err := e.Image(ctx, standardRef)
	switch {
	case !errors.Is(err, engine.ErrNoImage):
		return own + "standard", err
	case r.checkHost(e.Info()) == nil:
		return own + host, nil
	default:
		return own + "standard, built on first use", nil
	}
}

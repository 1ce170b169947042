package images

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostfs"
	"github.com/sandbox/sandbox/internal/session/ask"
)

const consentVersion = 1

type answer string

const (
	saidYes answer = "yes"
	saidNo  answer = "no"
)

// consent is what is remembered about one recipe in one folder. Trust covers a Dockerfile but not the scripts that
// it copies and runs, which an agent can edit. So the content of the first build is kept, and any other is asked about.
type consent struct {
	Version int `json:"version"`
	// Answer is empty where trust stood in for one, so that it ends with the trust.
	Answer answer `json:"answer,omitempty"`
	// Accepted maps a digest of a profile's rules for hiding to the digest of the content that was last built under them.
	// They are kept apart because an image that was built under looser rules may hold files that tighter ones hide.
	Accepted map[string]string `json:"accepted,omitempty"`
	// Refused is the content that the user last declined to build.
	Refused string `json:"refused,omitempty"`
}

// withConsent returns the recipe's image if the user trusts it or says yes, and otherwise a zero Image.
func (p recipe) withConsent(ctx context.Context, e engine.Images) (Image, error) {
	c, err := p.loadConsent()
	switch {
	case err != nil:
		return Image{}, err
	case c.Answer == saidYes || p.trusted():
		if len(c.Accepted) == 0 {
			return p.accept(ctx, e, c)
		}
		return p.reuse(ctx, e, c)
	case c.Answer == saidNo && !p.namedByUser:
		return Image{}, nil
	}
	title := "Build this project's own image?"
	if p.Image != "" {
		title = "Pull and use this project's own image?"
	}
	c.Answer, err = p.confirm(ctx, e, title)
	switch c.Answer {
	case saidYes:
		return p.accept(ctx, e, c)
	case saidNo:
		return Image{}, p.saveConsent(c)
	default:
		return Image{}, err
	}
}

// accept makes the image of the content as it is now. The consent is saved first: a build that fails has run too.
func (p recipe) accept(ctx context.Context, e engine.Images, c consent) (Image, error) {
	content, err := p.content(ctx)
	if err != nil {
		return Image{}, err
	}
	if c.Accepted == nil {
		c.Accepted = map[string]string{}
	}
	c.Accepted[p.hideRulesDigest()] = content
	if err := p.saveConsent(c); err != nil {
		return Image{}, err
	}
	return p.provide(ctx, e, content)
}

// hideRulesDigest returns a digest of the profile's rules on what to hide.
func (p recipe) hideRulesDigest() string {
	rules := p.Config.Profile.Workspace
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q %q", rules.Hide, rules.Show)))
}

// reuse returns the image that was accepted before, unless what it copies has changed and the user wants a new one.
func (p recipe) reuse(ctx context.Context, e engine.Images, c consent) (Image, error) {
	content, err := p.content(ctx)
	if err != nil {
		return Image{}, err
	}
	if slices.Contains(slices.Collect(maps.Values(c.Accepted)), content) {
		return p.provide(ctx, e, content)
	}
	if content != c.Refused {
		said, err := p.confirm(ctx, e, "Files that this project's image copies have changed. Build it again?")
		switch said {
		case saidYes:
			return p.accept(ctx, e, c)
		case saidNo:
			c.Refused = content
			err = p.saveConsent(c)
		}
		if err != nil {
			return Image{}, err
		}
	}
	earlier, ok := c.Accepted[p.hideRulesDigest()]
	if !ok {
		return Image{}, nil
	}
	image, err := lookUp(ctx, e, p.Name(), projectRef(earlier))
	if errors.Is(err, engine.ErrNoImage) {
		return Image{}, nil
	}
	image.Notices = []string{fmt.Sprintf(
		"Files that %s copies have changed; the earlier image is used. `sandbox image build --project` builds it again.", p.Name())}
	return image, err
}

// confirm shows the user what the recipe would do, and asks. The answer is empty when nobody can be asked.
func (p recipe) confirm(ctx context.Context, e engine.Images, title string) (answer, error) {
	var body strings.Builder
	if p.Image != "" {
		fmt.Fprintf(&body, "%s names the image %q.\nThe engine would fetch it, with your credentials for that registry.\n", p.Name(), p.Image)
	} else {
		dockerfile := p.Files[len(p.Files)-1]
		text := strings.ReplaceAll(string(dockerfile.Content), "\r\n", "\n")
		fmt.Fprintf(&body, "%s:\n\n%s\n\n", dockerfile.Path, strings.TrimSpace(text))
		for _, name := range slices.Sorted(maps.Keys(p.Args)) {
			fmt.Fprintf(&body, "With the argument %q set to %q.\n", name, p.Args[name])
		}
		body.WriteString("These commands, and any script that they copy, would run outside the sandbox:\n" +
			"as a container's root, with open access to the network, this machine's own services included.\n")
		if e.BuildsOnHostNetwork(ctx) {
			body.WriteString("The engine has no bridge, so they would share this machine's own network, and reach whatever listens on localhost.\n")
		}
	}
	reply, err := p.Asker.Ask(ctx, ask.Question{Kind: ask.Confirm, Title: title, Body: body.String()})
	switch {
	case errors.Is(err, ask.ErrNobody):
		return "", nil
	case err != nil:
		return "", err
	case reply.Verdict == ask.No:
		return saidNo, nil
	default:
		return saidYes, nil
	}
}

func (p recipe) consentPath() string {
	key := sha256.Sum256([]byte(p.files.Root + "\x00" + p.Digest()))
	return filepath.Join(p.Config.Dirs.State, "toolchains", fmt.Sprintf("%x.json", key))
}

func (p recipe) loadConsent() (c consent, err error) {
	path := p.consentPath()
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return consent{}, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &c)
	}
	if err == nil && c.Version > consentVersion {
		err = errors.New("a newer sandbox wrote it")
	}
	if err != nil {
		return consent{}, fault.New(fault.Startup, fmt.Errorf("read %s: %w", path, err), "Delete that file to be asked again.")
	}
	return c, nil
}

func (p recipe) saveConsent(c consent) error {
	c.Version = consentVersion
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	path := p.consentPath()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return hostfs.Replace(path, func(file *os.File) error {
		_, err := file.Write(data)
		return err
	})
}

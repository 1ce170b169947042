package toolchain

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/sandbox/sandbox/internal/hostfs/textfile"
)

// object is a JSON object from which keys are taken, so that what remains is what was skipped. Keys match exactly,
// which they would not in a struct.
type object map[string]json.RawMessage

// take reads a key's value, if there is one, and removes the key.
func take[T any](o object, key string, into *T) error {
	value, ok := o[key]
	delete(o, key)
	if ok && json.Unmarshal(value, into) != nil {
		return fmt.Errorf("%q has the wrong type", key)
	}
	return nil
}

func (p Project) devcontainer(file File) (Recipe, error) {
	decoded, _ := textfile.Decode(file.Content)
	// Standardize works in place, so it gets a copy. A comment on the last line needs its newline.
	text, err := hujson.Standardize(slices.Concat(decoded, []byte("\n")))
	if err != nil {
		return Recipe{}, err
	}
	var top, build object
	if json.Unmarshal(text, &top) != nil {
		return Recipe{}, errors.New("it is not a JSON object")
	}
	recipe := Recipe{Files: []File{file}}
	var dockerfile, context string
	err = errors.Join(
		take(top, "image", &recipe.Image), take(top, "build", &build),
		take(top, "dockerFile", &dockerfile), take(top, "context", &context),
	)
	err = errors.Join(err,
		take(build, "dockerfile", &dockerfile), take(build, "context", &context),
		take(build, "args", &recipe.Args), take(build, "target", &recipe.Target),
	)
	if err != nil {
		return Recipe{}, err
	}
	recipe.skip(top, build)
	if dockerfile == "" {
		if _, composed := top["dockerComposeFile"]; composed && recipe.Image == "" {
			return Recipe{}, errors.New("it uses Compose, which is not run; a profile's `image` and `services` do that job")
		}
		if recipe.Image == "" {
			return Recipe{}, errors.New(`it has neither "image" nor "build.dockerfile", and nothing else is honoured`)
		}
		return recipe, nil
	}
	if path.IsAbs(dockerfile) || path.IsAbs(context) {
		return Recipe{}, errors.New("the paths of its build have to be relative")
	}
	folder := path.Dir(file.Path)
	recipe.Image = "" // A build wins over an image.
	recipe.Context = path.Join(folder, cmp.Or(context, "."))
	named, err := p.read(path.Join(folder, dockerfile))
	recipe.Files = append(recipe.Files, named)
	return recipe, err
}

// skip notes the keys that were not taken, and drops the arguments that ask for a value of the host's.
func (r *Recipe) skip(top, build object) {
	delete(top, "name")
	delete(top, "$schema")
	r.Skipped = slices.Collect(maps.Keys(top))
	for key := range build {
		r.Skipped = append(r.Skipped, "build."+key)
	}
	for name, value := range r.Args {
		if strings.Contains(value, "${") {
			delete(r.Args, name)
			r.Skipped = append(r.Skipped, "build.args."+name)
		}
	}
	slices.Sort(r.Skipped)
}

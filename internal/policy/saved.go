package policy

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/notation"
	"github.com/sandbox/sandbox/internal/policy/trust"
	"github.com/sandbox/sandbox/profiles"
)

// Saved returns the saved flags that are in force.
func (r Resolved) Saved() trust.Saved { return r.saved }

// UsesSaved reports whether saved flags and toolchains count. They do not for a URL's clone or a folder that is vetted.
func (r Resolved) UsesSaved() bool {
	return !r.flags.NoSaved && !r.flags.Stranger && r.flags.URL == nil
}

// chooseSaved picks the saved flags that can be used now. A flag that was typed and cannot be used is an error, but a
// saved one is just left out.
func (r *Resolved) chooseSaved() {
	r.saved = trust.Saved{}
	if !r.UsesSaved() {
		return
	}
	r.saved = r.record.Saved
	r.saved.Mounts = slices.DeleteFunc(slices.Clone(r.saved.Mounts), func(mount notation.Mount) bool {
		_, err := os.Stat(mount.Source)
		if err != nil {
			r.notice("The saved --mount %s is left out: %v.", mount, fault.WithoutPath(err))
		}
		return err != nil
	})
	if r.Profile.Network.Mode == profiles.NetworkNone {
		r.saved.Hosts, r.saved.Forward = nil, nil
	}
	r.saved.Forward = slices.DeleteFunc(slices.Clone(r.saved.Forward), func(text string) bool {
		port, _ := parsePort(text) // foldForwards reports one that is not valid.
		service := r.serviceOn(port)
		if service != "" {
			r.notice("The saved --forward %s is left out: the service %s has that port.", text, service)
		}
		return service != ""
	})
	if r.flags.Image != "" || os.Getenv("SANDBOX_IMAGE") != "" {
		r.saved.Image = ""
	}
	r.saved.Publish = slices.DeleteFunc(slices.Clone(r.saved.Publish), func(entry string) bool { return slices.Contains(r.flags.Publish, entry) })
}

// SavedNotice names the saved flags that are in force, or is empty.
func (r Resolved) SavedNotice() string {
	if r.saved.IsZero() {
		return ""
	}
	return fmt.Sprintf("These flags are saved for this folder: %s. `sandbox saved --clear` forgets them.", flagsText(r.saved))
}

func flagsText(saved trust.Saved) string {
	var words []string
	for _, flag := range saved.Flags() {
		words = append(words, flag.String())
	}
	return strings.Join(words, " ")
}

// typed returns what --save would remember. The flags have been folded in, so they are well formed.
func (r Resolved) typed() trust.Saved {
	typed := trust.Saved{Hosts: r.flags.AllowHosts, Publish: r.flags.Publish, Forward: r.flags.Forward}
	if r.flags.Image != "" {
		typed.Image = r.Profile.Image
	}
	for _, spec := range r.flags.Mounts {
		if mount, err := notation.ParseMount(spec, ""); err == nil {
			typed.Mounts = append(typed.Mounts, mount)
		}
	}
	return typed
}

// checkSave refuses a --save that cannot do what the user means.
func (r Resolved) checkSave() error {
	switch {
	case !r.flags.Save:
		return nil
	case !r.UsesSaved():
		return fault.New(fault.Usage, errors.New("--save does not go with a URL, or with a command that uses no saved flags"), "Leave --save out.")
	case r.flags.AllowBroad && len(r.flags.Mounts) > 0:
		return fault.New(fault.Usage, errors.New("a mount that needs --allow-broad-mount cannot be saved"), "Leave one of the two flags out.")
	case r.typed().IsZero():
		return fault.New(fault.Usage, errors.New("--save has nothing to remember"),
			"It goes with --mount, --allow-host, --publish, --forward and --image.")
	}
	return nil
}

// SaveFlags does what --save asks for, and returns a notice. Call it once a session has accepted the flags.
func (r Resolved) SaveFlags() (string, error) {
	if !r.flags.Save {
		return "", nil
	}
	typed := r.typed()
	if err := r.folder().store().Update(r.Workspace, func(record *trust.Record) { record.Saved.Add(typed) }); err != nil {
		return "", err
	}
	return fmt.Sprintf("Saved for every later session in this folder: %s. `sandbox saved --clear` forgets that.", flagsText(typed)), nil
}

// Remembered returns what is remembered of the folder.
func (f Folder) Remembered() (trust.Record, error) {
	state, err := f.store().Read()
	return state.Records[f.Path], err
}

// ClearSaved forgets all that `sandbox saved` lists.
func (f Folder) ClearSaved() error {
	return f.store().Update(f.Path, func(record *trust.Record) { record.ClearSaved() })
}

// ForgetSaved forgets what `sandbox saved` lists with this value.
func (f Folder) ForgetSaved(value string) error {
	// A path may be written in another way than it is listed.
	path, err := notation.Path(value, "")
	if err != nil {
		return err
	}
	found := false
	err = f.store().Update(f.Path, func(record *trust.Record) { found = record.Forget(value) || record.Forget(path) })
	if err == nil && !found {
		return fault.New(fault.Usage, fmt.Errorf("nothing is saved for this folder with the value %q", value), "`sandbox saved` lists what is.")
	}
	return err
}

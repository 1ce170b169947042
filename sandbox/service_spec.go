package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/sandbox/sandbox/images"
	"github.com/sandbox/sandbox/internal/engine"
	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/policy"
	"github.com/sandbox/sandbox/internal/session"
	"github.com/sandbox/sandbox/internal/wire"
	"github.com/sandbox/sandbox/profiles"
)

// serviceUser runs the services of a session that runs as root. The entrypoints of databases, started as root, change
// owners and users, which takes capabilities. Started as anybody else, they skip that.
var serviceUser = engine.User{UID: 999, GID: 999}

// servicePlan is a service whose image the engine holds.
type servicePlan struct {
	profiles.Service
	image engine.Image
}

// planServices pulls the images that are missing.
func (s *Session) planServices(ctx context.Context, resolved policy.Resolved) ([]servicePlan, error) {
	var plans []servicePlan
	for _, service := range resolved.Profile.Services {
		image, err := images.PrepareService(ctx, s.engine, images.Request{Config: resolved, Progress: s.cfg.Progress}, service.Image)
		if err != nil {
			return nil, fmt.Errorf("service %s: %w", service.Name, err)
		}
		plan := servicePlan{Service: service, image: image}
		if len(plan.command().Argv) == 0 {
			return nil, fault.New(fault.Usage, fmt.Errorf("service %s: image %s has no entrypoint and no command", service.Name, service.Image),
				"Give the service a `command` in the profile.")
		}
		plans = append(plans, plan)
	}
	return plans, nil
}

// command is what the engine itself would run.
func (p servicePlan) command() wire.Command {
	defaults := p.image.Defaults
	arguments := p.Command
	if len(arguments) == 0 {
		arguments = defaults.Command
	}
	cmd := wire.Command{Argv: slices.Concat(defaults.Entrypoint, arguments), Dir: cmp.Or(defaults.WorkingDir, "/")}
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		cmd.Env = append(cmd.Env, name+"="+p.Env[name])
	}
	return cmd
}

// scratch lists the folders that the service can write, outer ones first.
func (p servicePlan) scratch() []string {
	// The images of PostgreSQL and MySQL keep their sockets in folders of /run, which they do not create at the start.
	folders := slices.Concat([]string{"/tmp", wire.HomePath, "/run", "/run/postgresql", "/run/mysqld"}, p.image.Defaults.Volumes, p.Scratch)
	// Redis saves to its working folder, which not all of its images declare as a volume.
	if p.image.Defaults.WorkingDir == "/data" {
		folders = append(folders, "/data")
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// serviceSpec derives a service's container from the session's own: the same runtime, limits, labels and guest, and
// none of its folders.
func serviceSpec(own engine.Spec, plan servicePlan, user engine.User, paths session.Paths, limits profiles.Limits) engine.Spec {
	spec := own
	spec.Image = plan.image.ID
	spec.User = &user
	spec.Companion = true
	spec.Scratch = plan.scratch()
	// The scratch folders get the lower of the two limits, of which either may be zero for none.
	spec.ScratchSize = cmp.Or(limits.Memory, limits.Disk)
	if limits.Disk > 0 {
		spec.ScratchSize = min(spec.ScratchSize, limits.Disk)
	}
	spec.Mounts = slices.DeleteFunc(slices.Clone(own.Mounts), func(m engine.Mount) bool { return !isGuestMount(m) })
	for _, name := range []string{"passwd", "group", "hosts"} {
		spec.Mounts = append(spec.Mounts, engine.Mount{Source: scratchPath(paths, "service-"+name), Target: "/etc/" + name})
	}
	return spec
}

// prepareServiceFiles picks the services' user, and writes their files of /etc.
func prepareServiceFiles(paths session.Paths, info engine.Info) (engine.User, error) {
	if info.UID == 0 {
		info.UID, info.GID = serviceUser.UID, serviceUser.GID
	}
	// The modes are set apart, so that the umask does not hide the files from another user.
	const readable = 0o644
	err := os.Chmod(scratchPath(paths, "lifeline"), readable)
	for name, text := range map[string]string{"passwd": passwd(info), "group": group(info), "hosts": hostsFile} {
		path := scratchPath(paths, "service-"+name)
		err = errors.Join(err, os.WriteFile(path, []byte(text), readable), os.Chmod(path, readable))
	}
	return engine.User{UID: info.UID, GID: info.GID}, err
}

// serviceForwards leads each port of localhost to the first service that has it.
func serviceForwards(services []profiles.Service) []wire.Destination {
	var forwards []wire.Destination
	for _, service := range services {
		for _, port := range service.Ports {
			if !slices.ContainsFunc(forwards, func(taken wire.Destination) bool { return taken.Port == port }) {
				forwards = append(forwards, wire.Destination{Host: service.Name, Port: port})
			}
		}
	}
	return forwards
}

func serviceNames(services []profiles.Service) []string {
	var names []string
	for _, service := range services {
		names = append(names, service.Name)
	}
	return names
}

// servicesWithoutValues returns the services as they are stored. The user may have given a secret as a variable's value.
func servicesWithoutValues(services []profiles.Service) []profiles.Service {
	stored := slices.Clone(services)
	for i, service := range stored {
		stored[i].Env = namesOnly(service.Env)
	}
	return stored
}

package batch

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/sandbox/sandbox/internal/giturl"
	"github.com/sandbox/sandbox/profiles"
	"github.com/sandbox/sandbox/runner"
)

// plan checks that every entry can start, and returns their jobs.
func plan(ctx context.Context, flags runner.Config, src source, entries []entry) (jobs []job, _ error) {
	type environment struct{ folder, profile string }
	setups := map[environment]*setup{}
	var mistakes []mistake
	reported := map[string]bool{}
	for _, e := range entries {
		j := job{entry: e, config: configure(flags, src.path, e)}
		resolved, err := runner.Preview(ctx, j.config, e.task != "")
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			// A cause that many entries share, such as a missing key, is reported once.
			if !reported[err.Error()] {
				mistakes = append(mistakes, mistakeAt(e.line, "%s: %w", e.name, err))
			}
			reported[err.Error()] = true
			continue
		}
		if resolved.Profile.Workspace.Mode == profiles.Live {
			j.liveFolder = resolved.Workspace
		}
		if j.config.Setup {
			needed := environment{resolved.Workspace, resolved.ProfileRef}
			if setups[needed] == nil {
				setups[needed] = &setup{}
			}
			// The jobs share one set-up, so no session runs its own.
			j.setup = setups[needed]
			j.config.Setup = false
		}
		jobs = append(jobs, j)
	}
	return jobs, refuse(src.name, mistakes)
}

// configure lays an entry over the flags.
func configure(cfg runner.Config, file string, e entry) runner.Config {
	cfg.Batch = file
	cfg.Name = e.name
	cfg.Task = cmp.Or(e.task, e.command)
	cfg.Workspace = cmp.Or(e.workspace, cfg.Workspace)
	cfg.Profile = cmp.Or(e.profile, cfg.Profile)
	cfg.Model = cmp.Or(e.model, cfg.Model)
	cfg.Check = cmp.Or(e.check, cfg.Check)
	// A URL has no environment, and --setup is meant for the folders beside it.
	cfg.Setup = cfg.Setup && !giturl.Is(cfg.Workspace)
	return cfg
}

// inLanes sorts jobs into lanes, whose jobs run one after the other. Each has a lane to itself, except those that
// would change the same files at once.
func inLanes(jobs []job) (lanes [][]job) {
	live := map[string]bool{}
	for _, j := range jobs {
		live[j.liveFolder] = true
	}
	laneOf := map[string]int{}
	for _, j := range jobs {
		if j.liveFolder == "" {
			lanes = append(lanes, []job{j})
			continue
		}
		folder := outermost(j.liveFolder, live)
		if _, found := laneOf[folder]; !found {
			laneOf[folder] = len(lanes)
			lanes = append(lanes, nil)
		}
		lane := laneOf[folder]
		lanes[lane] = append(lanes[lane], j)
	}
	return lanes
}

// outermost returns the highest of the folders that hold this one, or else the folder itself.
func outermost(folder string, folders map[string]bool) string {
	for above := folder; above != filepath.Dir(above); {
		above = filepath.Dir(above)
		if folders[above] {
			folder = above
		}
	}
	return folder
}

package vet

import (
	"slices"

	"github.com/sandbox/sandbox/internal/project"
	"github.com/sandbox/sandbox/internal/session/event"
	"github.com/sandbox/sandbox/internal/session/proctree"
	"github.com/sandbox/sandbox/sandbox"
)

// observation is an event, with its program and the stage in which it came.
type observation struct {
	event.Event
	by    *proctree.Node
	stage project.Stage
}

// evidence is what a journal holds that bears on a report.
type evidence struct {
	vetted       sandbox.Vetted
	forest       proctree.Forest
	observations []observation
	// stages has the stage of each call so far, and stage that of the last.
	stages map[string]project.Stage
	stage  project.Stage
	gaps   []string
}

func (ev *evidence) add(e event.Event) {
	ev.forest.Add(e)
	note := func(caller event.Caller) {
		ev.observations = append(ev.observations, observation{Event: e, by: ev.forest.Find(caller), stage: ev.stage})
	}
	switch {
	case e.Tool != nil && e.Tool.Phase == event.PhaseCall && len(ev.stages) < len(ev.vetted.Commands):
		// The journal has one call for each command, in the same order.
		ev.stage = ev.vetted.Commands[len(ev.stages)].Stage
		ev.stages[e.Tool.ID] = ev.stage
	case e.Decoy != nil:
		note(e.Decoy.Process)
	case e.Persistence != nil:
		note(e.Persistence.Process)
	case e.Network != nil:
		note(e.Network.Process)
	case e.Container != nil && (e.Container.State == event.ContainerLog || e.Container.State == event.ContainerOOM):
		ev.addGap(e.Container.Text)
	case e.Message != nil && e.Message.Role == event.RoleWarning && ev.stage != "":
		ev.addGap(e.Message.Text)
	}
}

func (ev *evidence) addGap(text string) {
	if len(ev.gaps) < maxGaps && !slices.Contains(ev.gaps, text) {
		ev.gaps = append(ev.gaps, text)
	}
}

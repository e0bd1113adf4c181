package api

import (
	"errors"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store/instancedb"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

type markBody struct {
	reach
	State flow.State `json:"new_state"`
	Note  *string    `json:"note"`
}

func (b *markBody) validate() error {
	switch {
	case len(valueOr(b.Note, "")) > flow.MaxNoteBytes:
		return edge.BadField("body", "note", "may have %d bytes at most", flow.MaxNoteBytes)
	case b.State == flow.None && b.Note != nil, slices.Contains([]flow.State{flow.Success, flow.Failed, flow.Skipped}, b.State):
		return nil
	}
	return edge.BadField("body", "new_state", "must be success, failed or skipped, not %q", b.State)
}

// namedInstances gives the instance that the path names or, of a mapped task with no index, all.
func (a *API) namedInstances(c *call) (*rundb.Listed, []flow.Instance, error) {
	instance, err := a.instance(c)
	if err == nil {
		return instance.Run, []flow.Instance{instance.Instance}, nil
	} else if !errors.Is(err, instancedb.ErrMapped) {
		return nil, nil, err
	}
	run, err := a.run(c)
	if err != nil {
		return nil, nil, err
	}
	all, err := a.Store.Instances.OfRun(c.ctx, run.ID)
	return run, slices.DeleteFunc(all, func(instance flow.Instance) bool { return instance.TaskID != c.r.PathValue("task") }), err
}

// markInstance sets a state, a note, or both.
func (a *API) markInstance(dryRun bool) func(*call) (any, error) {
	return func(c *call) (any, error) {
		var body markBody
		if err := c.decodePatch(&body); err != nil {
			return nil, err
		} else if err := body.validate(); err != nil {
			return nil, err
		}
		run, changed, err := a.namedInstances(c)
		if err == nil && body.State != flow.None {
			changed, err = a.mark(c, run, &body, dryRun)
		}
		if err == nil && body.Note != nil && !dryRun {
			err = a.Store.Instances.SetNotes(c.ctx, changed, *body.Note)
		}
		if err != nil {
			return nil, err
		}
		return a.edited(c, changed)
	}
}

func (a *API) mark(c *call, run *rundb.Listed, body *markBody, dryRun bool) ([]flow.Instance, error) {
	filter, err := body.around(run)
	if err != nil {
		return nil, err
	}
	runs, err := a.runsToEdit(c, filter)
	if err != nil {
		return nil, err
	}
	taskID := c.r.PathValue("task")
	selection := edits.Selection{TaskIDs: []string{taskID}, Upstream: body.Upstream, Downstream: body.Downstream}
	if index := c.mapIndex(); index != flow.Unmapped {
		selection.MapIndexes = map[string][]int{taskID: {index}}
	}
	marked, err := ops.New(a.Store).Mark(c.ctx, ops.Mark{RunIDs: runIDs(runs), Selection: selection, State: body.State, DryRun: dryRun, By: c.user})
	if err == nil && len(marked) == 0 && !dryRun {
		err = flow.Conflictf("task %q is already %s, or has been removed", taskID, body.State)
	}
	return marked, err
}

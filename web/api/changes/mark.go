package changes

import (
	"errors"
	"maps"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store/instancedb"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/web/api/bulk"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
	"github.com/medusa-scheduler/medusa/web/internal/masking"
)

func (h *Handler) markInstance(c *route.Call, body route.Body[rest.MarkRequest]) (rest.InstanceList, error) {
	return h.markOrPreview(c, body, false)
}

func (h *Handler) previewMark(c *route.Call, body route.Body[rest.MarkRequest]) (rest.InstanceList, error) {
	return h.markOrPreview(c, body, true)
}

// previewMappedMark serves {map_index}/dry_run, which the mux cannot rank against xcomEntries/{key}.
func (h *Handler) previewMappedMark(c *route.Call) (any, error) {
	if c.Path("rest") != "dry_run" {
		return route.NotImplemented(c)
	}
	return h.previewMark(c, route.BodyOf[rest.MarkRequest](c))
}

// markOrPreview sets a state, a note, or both.
func (h *Handler) markOrPreview(c *route.Call, body route.Body[rest.MarkRequest], dryRun bool) (rest.InstanceList, error) {
	var request rest.MarkRequest
	if err := body.Patch(&request); err != nil {
		return rest.InstanceList{}, err
	}
	if err := checkMark(&request); err != nil {
		return rest.InstanceList{}, err
	}
	run, touched, err := h.namedInstances(c)
	if err != nil {
		return rest.InstanceList{}, err
	}
	if request.State != flow.None {
		touched, err = h.mark(c, run, &request, dryRun)
		if err != nil {
			return rest.InstanceList{}, err
		}
	}
	if request.Note != nil && !dryRun {
		if err := h.Store.Instances.SetNotes(c.Ctx, touched, masking.Of(c.Ctx).Note(*request.Note)); err != nil {
			return rest.InstanceList{}, err
		}
	}
	return h.changed(c, touched)
}

func checkMark(request *rest.MarkRequest) error {
	if len(wire.ValueOr(request.Note, "")) > flow.MaxNoteBytes {
		return edge.BadField("body", "note", "may have %d bytes at most", flow.MaxNoteBytes)
	}
	onlyNote := request.State == flow.None && request.Note != nil
	if !onlyNote && !slices.Contains([]flow.State{flow.Success, flow.Failed, flow.Skipped}, request.State) {
		return edge.BadField("body", "new_state", "must be success, failed or skipped, not %q", request.State)
	}
	return nil
}

// namedInstances gives the instance that the path names. For a mapped task with no index it gives every instance.
func (h *Handler) namedInstances(c *route.Call) (*rundb.Listed, []flow.Instance, error) {
	instance, err := h.Find.Instance(c)
	if err == nil {
		return instance.Run, []flow.Instance{instance.Instance}, nil
	}
	if !errors.Is(err, instancedb.ErrMapped) {
		return nil, nil, err
	}
	run, err := h.Find.Run(c)
	if err != nil {
		return nil, nil, err
	}
	all, err := h.Store.Instances.OfRun(c.Ctx, run.ID)
	ofOtherTask := func(instance flow.Instance) bool { return instance.TaskID != c.Path("task") }
	return run, slices.DeleteFunc(all, ofOtherTask), err
}

func (h *Handler) mark(c *route.Call, run *rundb.Listed, request *rest.MarkRequest, dryRun bool) ([]flow.Instance, error) {
	taskID := c.Path("task")
	selection := edits.Selection{TaskIDs: []string{taskID}, Upstream: request.Upstream, Downstream: request.Downstream}
	if index := c.MapIndex(); index != flow.Unmapped {
		selection.MapIndexes = map[string][]int{taskID: {index}}
	}
	change := ops.Mark{Selection: selection, State: request.State, DryRun: dryRun, By: c.User}
	return h.Ops.MarkTask(c.Ctx, run, reachOf(request.Reach), change)
}

func (h *Handler) bulkMarks() bulk.Collection[rest.NamedMark] {
	return bulk.Collection[rest.NamedMark]{
		Key:       "task_id",
		CheckPath: bulk.Without(h.Find.Run),
		CallFor:   callForTask,
		Get: func(c *route.Call) error {
			_, _, err := h.namedInstances(c)
			return err
		},
		Update: bulk.With(h.markInstance),
		Logger: h.Logger,
	}
}

// callForTask moves an entity's task id and map index into the path.
func callForTask(c *route.Call, taskID string, entity route.Fields) *route.Call {
	body := maps.Clone(entity)
	delete(body, "map_index")
	inner := c.Inner(nil, body)
	inner.SetPath("task", taskID)
	if index := string(entity["map_index"]); index != "null" {
		inner.SetPath("map_index", index)
	}
	return inner
}

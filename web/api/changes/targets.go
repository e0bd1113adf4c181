package changes

import (
	"errors"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store/instancedb"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

func (h *Handler) clearTargets(c *route.Call, body route.Body[rest.ClearTargetsRequest]) (rest.DatedInstanceList, error) {
	request, err := body.Read()
	if err != nil {
		return rest.DatedInstanceList{}, err
	}
	request.Downstream = request.Downstream || request.AcrossDAGs
	base := edits.Selection{
		OnlyFailed:         wire.ValueOr(request.OnlyFailed, false),
		SetupsAndTeardowns: wire.ValueOr(request.SetupsAndTeardowns, true),
	}
	picks, err := h.picks(c, request.Targets, request.Reach, base)
	if err != nil {
		return rest.DatedInstanceList{}, err
	}
	change := clearOf(c, request.ClearOptions)
	change.AcrossDAGs = request.AcrossDAGs
	cleared, err := h.Ops.ClearPicks(c.Ctx, picks, change)
	if err != nil {
		return rest.DatedInstanceList{}, err
	}
	return h.changedTargets(c, cleared, change.DryRun)
}

func (h *Handler) markTargets(c *route.Call, body route.Body[rest.MarkTargetsRequest]) (rest.DatedInstanceList, error) {
	request, err := body.Read()
	if err != nil {
		return rest.DatedInstanceList{}, err
	}
	picks, err := h.picks(c, request.Targets, request.Reach, edits.Selection{})
	if err != nil {
		return rest.DatedInstanceList{}, err
	}
	change := ops.Mark{State: request.State, DryRun: wire.ValueOr(request.DryRun, true), By: c.User}
	marked, err := h.Ops.MarkPicks(c.Ctx, picks, change)
	if err != nil {
		return rest.DatedInstanceList{}, err
	}
	return h.changedTargets(c, marked, change.DryRun)
}

// picks gives a selection for each run that the targets reach. Each selection starts from base.
func (h *Handler) picks(c *route.Call, targets []rest.Target, reach rest.Reach, base edits.Selection) (edits.Picks, error) {
	if len(targets) == 0 {
		return nil, route.Missing("targets")
	}
	// The audit files the change under these names.
	c.SetPath("dag", targets[0].DAGID)
	if len(targets) == 1 {
		c.SetPath("run", targets[0].RunID)
		c.SetPath("task", targets[0].TaskID)
	}
	base.Upstream = reach.Upstream
	base.Downstream = reach.Downstream
	picks, err := h.Ops.Picks(c.Ctx, wire.List(targets, targetOf), reachOf(reach), base)
	if errors.Is(err, ops.ErrTooManyTargets) {
		return nil, edge.BadField("body", "targets", "reach more than %d runs, which is the limit", edits.MaxEditedRuns)
	}
	return picks, err
}

func targetOf(target *rest.Target) ops.Target {
	pick := edits.Pick{TaskID: target.TaskID, MapIndex: wire.ValueOr(target.MapIndex, flow.Unmapped)}
	return ops.Target{DAGName: target.DAGID, RunName: target.RunID, Pick: pick}
}

func (h *Handler) changedTargets(c *route.Call, touched []flow.Instance, dryRun bool) (rest.DatedInstanceList, error) {
	if len(touched) == 0 && !dryRun {
		return rest.DatedInstanceList{}, flow.Conflictf("targets match no task instance that this would change")
	}
	listed, err := h.Store.Instances.Relist(c.Ctx, touched)
	if err != nil {
		return rest.DatedInstanceList{}, err
	}
	// A parent falls due before its child, whichever was made first.
	slices.SortStableFunc(listed, func(a, b instancedb.Listed) int { return a.Run.RunAfter.Compare(b.Run.RunAfter) })
	bodies, err := h.Dater.Bodies(c.Ctx, listed)
	return rest.DatedInstanceList{Instances: bodies, Total: len(bodies)}, err
}

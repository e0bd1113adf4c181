package changes

import (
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
	indexes, err := h.indexesByRun(c, targets, reach)
	if err != nil {
		return nil, err
	}
	base.Upstream = reach.Upstream
	base.Downstream = reach.Downstream
	picks := edits.Picks{}
	for runID, byTask := range indexes {
		selection := base
		selection.MapIndexes = byTask
		if wholeRun := byTask[""] != nil; !wholeRun {
			for taskID, named := range byTask {
				selection.TaskIDs = append(selection.TaskIDs, taskID)
				if slices.Contains(named, flow.Unmapped) {
					delete(byTask, taskID)
				}
			}
		}
		picks[runID] = selection
	}
	return picks, nil
}

// indexesByRun gives the map indexes that the targets name, by run and then by task.
func (h *Handler) indexesByRun(c *route.Call, targets []rest.Target, reach rest.Reach) (map[int64]map[string][]int, error) {
	type runKey struct{ dag, run string }
	reached := map[runKey][]int64{}
	indexes := map[int64]map[string][]int{}
	for _, target := range targets {
		key := runKey{target.DAGID, target.RunID}
		if reached[key] == nil {
			ids, err := h.runsOfTarget(c, target, reach)
			if err != nil {
				return nil, err
			}
			reached[key] = ids
		}
		for _, id := range reached[key] {
			if indexes[id] == nil {
				indexes[id] = map[string][]int{}
			}
			indexes[id][target.TaskID] = append(indexes[id][target.TaskID], wire.ValueOr(target.MapIndex, flow.Unmapped))
		}
		if len(indexes) > maxEditedRuns {
			return nil, edge.BadField("body", "targets", "reach more than %d runs, which is the limit", maxEditedRuns)
		}
	}
	return indexes, nil
}

func (h *Handler) runsOfTarget(c *route.Call, target rest.Target, reach rest.Reach) ([]int64, error) {
	run, err := h.Store.Runs.Listed(c.Ctx, target.DAGID, target.RunID)
	if err != nil {
		return nil, err
	}
	if !reach.Past && !reach.Future {
		return []int64{run.ID}, nil
	}
	if run.Kind() != flow.HistoryRun {
		return nil, flow.Invalidf("include_past and include_future need a run of real history, and %q is not one", run.Name)
	}
	reached, err := h.runsAround(c, reach, run)
	return runIDs(reached), err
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

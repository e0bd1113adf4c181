package api

import (
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store/instancedb"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// picksBody names instances of any runs and DAGs, as a person ticks them on a page.
type picksBody struct {
	reach
	DryRun  bool `json:"dry_run"`
	Targets []struct {
		DAGID   string `json:"dag_id"`
		RunName string `json:"dag_run_id"`
		// TaskID is empty for every task of the run, and MapIndex nil for every instance of the task.
		TaskID   string `json:"task_id"`
		MapIndex *int   `json:"map_index"`
	} `json:"targets"`
}

// picks gives each run that the body reaches a selection, which starts from the given one.
func (a *API) picks(c *call, body *picksBody, base edits.Selection) (edits.Picks, error) {
	if len(body.Targets) == 0 {
		return nil, missingField("targets")
	}
	// The audit files the change under these.
	c.r.SetPathValue("dag", body.Targets[0].DAGID)
	if len(body.Targets) == 1 {
		c.r.SetPathValue("run", body.Targets[0].RunName)
		c.r.SetPathValue("task", body.Targets[0].TaskID)
	}
	base.Upstream = body.Upstream
	base.Downstream = body.Downstream
	type runKey struct{ dag, run string }
	reached := map[runKey][]int64{}
	indexes := map[int64]map[string][]int{}
	for _, target := range body.Targets {
		key := runKey{target.DAGID, target.RunName}
		if reached[key] == nil {
			ids, err := a.runsAround(c, body.reach, key.dag, key.run)
			reached[key] = ids
			if err != nil {
				return nil, err
			}
		}
		for _, id := range reached[key] {
			if indexes[id] == nil {
				indexes[id] = map[string][]int{}
			}
			indexes[id][target.TaskID] = append(indexes[id][target.TaskID], valueOr(target.MapIndex, flow.Unmapped))
		}
		if len(indexes) > maxEditedRuns {
			return nil, edge.BadField("body", "targets", "reach more than %d runs, which is the limit", maxEditedRuns)
		}
	}
	picks := edits.Picks{}
	for id, byTask := range indexes {
		selection := base
		selection.MapIndexes = byTask
		if byTask[""] == nil {
			for taskID, named := range byTask {
				selection.TaskIDs = append(selection.TaskIDs, taskID)
				if slices.Contains(named, flow.Unmapped) {
					delete(byTask, taskID)
				}
			}
		}
		picks[id] = selection
	}
	return picks, nil
}

func (a *API) runsAround(c *call, reach reach, dagName, runName string) ([]int64, error) {
	run, err := a.Store.Runs.Listed(c.ctx, dagName, runName)
	if err != nil {
		return nil, err
	}
	if !reach.Past && !reach.Future {
		return []int64{run.ID}, nil
	}
	if run.Kind() != flow.HistoryRun {
		return nil, flow.Invalidf("include_past and include_future need a run of real history, and %q is not one", run.Name)
	}
	filter, err := reach.around(run)
	if err != nil {
		return nil, err
	}
	runs, err := a.runsToEdit(c, filter)
	return runIDs(runs), err
}

func (a *API) clearPicks(c *call) (any, error) {
	body := struct {
		picksBody
		OnlyFailed  bool `json:"only_failed"`
		Latest      bool `json:"run_on_latest_version"`
		AcrossDAGs  bool `json:"across_dags"`
		Scaffolding bool `json:"include_setup_teardown"`
	}{picksBody: picksBody{DryRun: true}, Latest: true, Scaffolding: true}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	body.Downstream = body.Downstream || body.AcrossDAGs
	picks, err := a.picks(c, &body.picksBody, edits.Selection{OnlyFailed: body.OnlyFailed, SetupsAndTeardowns: body.Scaffolding})
	if err != nil {
		return nil, err
	}
	cleared, err := ops.New(a.Store).ClearPicks(c.ctx, picks, ops.Clear{KeepVersion: !body.Latest, AcrossDAGs: body.AcrossDAGs, DryRun: body.DryRun, By: c.user})
	return a.picksEdited(c, &body.picksBody, cleared, err)
}

func (a *API) markPicks(c *call) (any, error) {
	body := struct {
		picksBody
		State flow.State `json:"new_state"`
	}{picksBody: picksBody{DryRun: true}}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	picks, err := a.picks(c, &body.picksBody, edits.Selection{})
	if err != nil {
		return nil, err
	}
	marked, err := ops.New(a.Store).MarkPicks(c.ctx, picks, ops.Mark{State: body.State, DryRun: body.DryRun, By: c.user})
	return a.picksEdited(c, &body.picksBody, marked, err)
}

func (a *API) picksEdited(c *call, body *picksBody, instances []flow.Instance, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	if len(instances) == 0 && !body.DryRun {
		return nil, flow.Conflictf("targets match no task instance that this would change")
	}
	listed, err := a.Store.Instances.Relist(c.ctx, instances)
	if err != nil {
		return nil, err
	}
	// A parent falls due before its child, whichever was made first.
	slices.SortStableFunc(listed, func(x, y instancedb.Listed) int { return x.Run.RunAfter.Compare(y.Run.RunAfter) })
	bodies, err := a.dated(c, listed)
	return collection("task_instances", bodies, len(bodies)), err
}

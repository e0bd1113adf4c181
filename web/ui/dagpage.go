package ui

import (
	"errors"
	"net/http"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
)

// dagPage is a DAG's grid, with a panel for the run or the task instance that the URL selects.
type dagPage struct {
	DAG      dagRow
	Problems problems
	Grid     *grid
	Run      *runPanel
	Task     *taskPanel
	// Missing says what the URL selects that does not exist.
	Missing string
}

func (u *UI) dagPage(r *http.Request) (*view, error) {
	ctx := r.Context()
	dag, err := u.Store.ListedDAG(ctx, r.PathValue("dag"))
	if err != nil {
		return nil, err
	}
	page := &dagPage{DAG: dagRow{ListedDAG: *dag, Zone: newZone(dag.Timezone)}}
	if page.Problems, err = u.problems(ctx, dag.File); err != nil {
		return nil, err
	}
	run, err := u.openPanel(r, page)
	if errors.Is(err, flow.ErrNotFound) {
		page.Missing = err.Error()
	} else if err != nil {
		return nil, err
	}
	pager := newPager(r, runsPerPage)
	if run != nil {
		later, err := u.Store.RunsLaterThan(ctx, &run.Run)
		if err != nil {
			return nil, err
		}
		pager.Number = later/runsPerPage + 1
	}
	asked := r.URL.Query()
	page.Grid, err = u.grid(ctx, &page.DAG, pager, asked.Get("run"), asked.Get("task"))
	return &view{template: "dag", Title: dag.Title(), Content: page}, err
}

// openPanel gives the selected run, if it exists, even when the selected task does not.
func (u *UI) openPanel(r *http.Request, page *dagPage) (*store.ListedRun, error) {
	ctx, asked := r.Context(), r.URL.Query()
	if asked.Get("run") == "" {
		return nil, nil
	}
	run, err := u.Store.ListedRun(ctx, page.DAG.Name, asked.Get("run"))
	if err != nil {
		return nil, err
	}
	if task := asked.Get("task"); task != "" {
		page.Task, err = u.taskPanel(ctx, run, page.DAG.Zone, task, asked.Get("attempt"))
	} else {
		page.Run, err = u.runPanel(ctx, run, page.DAG.Zone)
	}
	return run, err
}

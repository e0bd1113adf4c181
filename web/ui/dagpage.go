package ui

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"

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
	Mapped   *mappedPanel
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
	pager, asked := newPager(r, runsPerPage), r.URL.Query()
	if asked.Get("run") != "" {
		if err := u.openPanel(ctx, page, &pager, asked); errors.Is(err, flow.ErrNotFound) {
			page.Missing = err.Error()
		} else if err != nil {
			return nil, err
		}
	}
	page.Grid, err = u.grid(ctx, &page.DAG, pager, asked.Get("run"), asked.Get("task"))
	return &view{template: "dag", Title: dag.Title(), Content: page}, err
}

// openPanel also turns the grid to the page that has the selected run.
func (u *UI) openPanel(ctx context.Context, page *dagPage, pager *pager, asked url.Values) error {
	run, err := u.Store.ListedRun(ctx, page.DAG.Name, asked.Get("run"))
	if err != nil {
		return err
	}
	later, err := u.Store.RunsLaterThan(ctx, &run.Run)
	if err != nil {
		return err
	}
	pager.Number = later/runsPerPage + 1
	around := setting{page.DAG.Zone, pager.Number}
	task := asked.Get("task")
	if task == "" {
		page.Run, err = u.runPanel(ctx, run, around)
		return err
	}
	mapIndex, err := strconv.Atoi(asked.Get("map_index"))
	if err != nil {
		mapIndex = flow.Unmapped
	}
	if page.Task, err = u.taskPanel(ctx, run, around, task, mapIndex, asked.Get("attempt")); errors.Is(err, store.ErrMapped) {
		page.Mapped, err = u.mappedPanel(ctx, run, around, task, asked.Get("part"))
	}
	return err
}

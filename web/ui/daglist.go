package ui

import (
	"cmp"
	"context"
	"net/http"
	"sync"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/internal/store/dagdb"
	"github.com/medusa-scheduler/medusa/internal/store/deploydb"
)

const (
	rowsPerPage = 50
	recentRuns  = 12
	// maxProblems of each kind are shown. The API pages through the rest.
	maxProblems = 50
)

type dagList struct {
	Asked       asked
	Teams, Tags []string
	DAGs        []dagRow
	Pager       pager
	Problems    problems
}

type dagRow struct {
	dagdb.Listed
	Zone     zone
	Recent   []recentRun
	Failures int
	Operates bool
}

type recentRun struct {
	Name, Date string
	State      flow.State
}

func newDAGRow(ctx context.Context, dag dagdb.Listed) dagRow {
	return dagRow{Listed: dag, Zone: newZone(dag.Timezone), Operates: operates(ctx, dag.Owners...)}
}

func dagFilter(a asked) dagdb.Filter {
	filter := dagdb.Filter{Search: a.Get("q"), Team: roles.TeamOf(a.Get("owner"))}
	if tag := a.Get("tag"); tag != "" {
		filter.Tags = []string{tag}
	}
	switch show := a.Get("show"); show {
	case "active", "paused":
		filter.Paused = new(show == "paused")
	case "running":
		filter.LastRunState = flow.Running
	case "failed":
		filter.Failing = true
	case "broken":
		filter.Broken = new(true)
	}
	return filter
}

func (u *UI) dagList(r *http.Request) (*view, error) {
	ctx, list := r.Context(), &dagList{Asked: askedOf(r)}
	list.Pager = newPager(list.Asked, rowsPerPage)
	var teamsErr, tagsErr, problemsErr error
	var aside sync.WaitGroup
	defer aside.Wait()
	aside.Go(func() {
		list.Teams, teamsErr = u.Store.DAGs.TeamNames(ctx)
		list.Tags, tagsErr = u.Store.DAGs.TagNames(ctx)
		list.Problems, problemsErr = u.problems(ctx, "")
	})
	dags, total, err := u.Store.DAGs.List(ctx, dagFilter(list.Asked), list.Pager.page())
	if err != nil {
		return nil, err
	}
	ids := collect(dags, func(dag dagdb.Listed) int64 { return dag.ID })
	recent, recentErr := u.Store.Runs.Recent(ctx, ids, recentRuns)
	failures, failuresErr := u.Store.Troubles.CountFailures(ctx, ids)
	for _, dag := range dags {
		row := newDAGRow(ctx, dag)
		row.Failures = failures[dag.ID]
		row.Recent = collect(recent[dag.ID], func(run flow.Run) recentRun { return recentRun{run.Name, row.Zone.Minute(dataDate(run)), run.State} })
		list.DAGs = append(list.DAGs, row)
	}
	list.Pager.Total = total
	aside.Wait()
	return &view{template: "dags", Section: "dags", Title: phrase("DAGs"), Content: list}, cmp.Or(recentErr, failuresErr, teamsErr, tagsErr, problemsErr)
}

// problems are the DAG folder's errors and warnings.
type problems struct {
	Errors, Warnings problemList
}

type problemList struct {
	Shown         []deploydb.Problem
	Total, Hidden int
}

// problems gives those of one file, or of all if file is empty.
func (u *UI) problems(ctx context.Context, file string) (problems, error) {
	all, err := u.Store.Deploys.Problems(ctx)
	var found problems
	for _, problem := range all {
		if file != "" && problem.File != file {
			continue
		}
		list := &found.Warnings
		if problem.IsError {
			list = &found.Errors
		}
		list.Total++
		if list.Total <= maxProblems {
			list.Shown = append(list.Shown, problem)
		} else {
			list.Hidden++
		}
	}
	return found, err
}

package ui

import (
	"context"
	"errors"
	"net/http"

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
	Query       params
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

func dagFilter(q params) dagdb.Filter {
	filter := dagdb.Filter{Search: q.Get("q"), Team: roles.TeamOf(q.Get("owner"))}
	if tag := q.Get("tag"); tag != "" {
		filter.Tags = []string{tag}
	}
	switch q.Get("show") {
	case "active":
		filter.Paused = new(false)
	case "paused":
		filter.Paused = new(true)
	case "running":
		filter.LastRunState = flow.Running
	case "failed":
		filter.Failing = true
	case "broken":
		filter.Broken = new(true)
	}
	return filter
}

func (s *dagPages) dagList(r *http.Request) (*view, error) {
	ctx := r.Context()
	q := paramsOf(r)
	list := &dagList{Query: q, Pager: newPager(q, rowsPerPage)}
	// The two halves of the page set different fields, and are read at the same time.
	surroundingsErr := make(chan error, 1)
	go func() { surroundingsErr <- s.readSurroundings(ctx, list) }()
	rowsErr := s.readRows(ctx, list)
	if err := errors.Join(rowsErr, <-surroundingsErr); err != nil {
		return nil, err
	}
	return &view{template: "dags", Section: "dags", Title: phrase("DAGs"), Content: list}, nil
}

// readSurroundings reads the choices of the filters, and the problems above the list.
func (s *dagPages) readSurroundings(ctx context.Context, list *dagList) (err error) {
	list.Teams, err = s.store.DAGs.TeamNames(ctx)
	if err != nil {
		return err
	}
	list.Tags, err = s.store.DAGs.TagNames(ctx)
	if err != nil {
		return err
	}
	list.Problems, err = readProblems(ctx, s.store.Deploys, "")
	return err
}

func (s *dagPages) readRows(ctx context.Context, list *dagList) error {
	dags, total, err := s.store.DAGs.List(ctx, dagFilter(list.Query), list.Pager.page())
	if err != nil {
		return err
	}
	ids := collect(dags, func(dag dagdb.Listed) int64 { return dag.ID })
	recent, err := s.store.Runs.Recent(ctx, ids, recentRuns)
	if err != nil {
		return err
	}
	failures, err := s.store.Troubles.CountFailures(ctx, ids)
	if err != nil {
		return err
	}
	for _, dag := range dags {
		row := newDAGRow(ctx, dag)
		row.Failures = failures[dag.ID]
		row.Recent = collect(recent[dag.ID], func(run flow.Run) recentRun {
			return recentRun{Name: run.Name, Date: row.Zone.Minute(dataDate(run)), State: run.State}
		})
		list.DAGs = append(list.DAGs, row)
	}
	list.Pager.Total = total
	return nil
}

// problems are the DAG folder's errors and warnings.
type problems struct {
	Errors, Warnings problemList
}

type problemList struct {
	Shown         []deploydb.Problem
	Total, Hidden int
}

// readProblems gives the problems of one file, or of all files if file is empty.
func readProblems(ctx context.Context, deploys *deploydb.Store, file string) (problems, error) {
	all, err := deploys.Problems(ctx)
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

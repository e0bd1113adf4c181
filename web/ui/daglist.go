package ui

import (
	"context"
	"net/http"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
)

const (
	dagsPerPage = 50
	recentRuns  = 10
	// maxProblems of each kind are shown. The API pages through the rest.
	maxProblems    = 50
	maxSearchRunes = 250
)

type dagList struct {
	Search, Tag, Show string
	DAGs              []dagRow
	Pager             pager
	Problems          problems
}

type dagRow struct {
	store.ListedDAG
	Zone   zone
	Recent []flow.Run
}

// URL gives the list with the same search, and another filter or page.
func (l dagList) URL(show, page string) string {
	return "/" + query("q", l.Search, "tag", l.Tag, "show", show, "page", unless(page, "1"))
}

// Filtered reports whether the list may be hiding a DAG.
func (l dagList) Filtered() bool { return l.Search+l.Tag+l.Show != "" || l.Pager.Number > 1 }

func (l dagList) filter() store.DAGFilter {
	filter := store.DAGFilter{Search: l.Search}
	if l.Tag != "" {
		filter.Tags = []string{l.Tag}
	}
	switch l.Show {
	case "active", "paused":
		filter.Paused = new(l.Show == "paused")
	case "failed", "running":
		filter.LastRunState = flow.State(l.Show)
	}
	return filter
}

func (u *UI) dagList(r *http.Request) (*view, error) {
	ctx, asked := r.Context(), r.URL.Query()
	search := []rune(strings.TrimSpace(asked.Get("q")))
	list := dagList{
		Search: string(search[:min(len(search), maxSearchRunes)]), Tag: asked.Get("tag"), Show: asked.Get("show"), Pager: newPager(r, dagsPerPage),
	}
	dags, total, err := u.Store.ListDAGs(ctx, list.filter(), list.Pager.page())
	if err != nil {
		return nil, err
	}
	ids := make([]int64, len(dags))
	for i := range dags {
		ids[i] = dags[i].ID
	}
	recent, err := u.Store.RecentRuns(ctx, ids, recentRuns)
	if err != nil {
		return nil, err
	}
	for _, dag := range dags {
		list.DAGs = append(list.DAGs, dagRow{dag, newZone(dag.Timezone), recent[dag.ID]})
	}
	list.Pager.Total = total
	list.Problems, err = u.problems(ctx, "")
	return &view{template: "dags", Title: "DAGs", Content: list}, err
}

// problems are the DAG folder's errors and warnings.
type problems struct {
	Errors, Warnings problemList
}

type problemList struct {
	Shown         []store.Problem
	Total, Hidden int
}

// problems gives those of one file, or of all if file is empty.
func (u *UI) problems(ctx context.Context, file string) (problems, error) {
	all, err := u.Store.Problems(ctx)
	var found problems
	for _, problem := range all {
		if file != "" && problem.File != file {
			continue
		}
		list := &found.Warnings
		if problem.IsError {
			list = &found.Errors
		}
		if list.Total++; list.Total <= maxProblems {
			list.Shown = append(list.Shown, problem)
		} else {
			list.Hidden++
		}
	}
	return found, err
}

package ui

import (
	"context"
	"net/http"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
)

// dagPage is one tab of a DAG, with a panel for whatever the URL selects.
type dagPage struct {
	DAG      dagRow
	Version  *flow.Version
	Tab      string
	Hourly   bool
	Problems problems
	Asked    asked
	// Body is the tab's own content.
	Body  any
	Panel panel
	// RunName is the run that the tabs for one run show, and Choices are those that they offer.
	RunName string
	Choices []recentRun
	watch   []string
}

type tab func(context.Context, *dagPage) (any, error)

func (u *UI) dagTab(name string, body tab) builder {
	return func(r *http.Request) (*view, error) {
		ctx := r.Context()
		dag, err := u.Store.DAGs.Listed(ctx, r.PathValue("dag"))
		if err != nil {
			return nil, err
		}
		page := &dagPage{DAG: newDAGRow(ctx, *dag), Tab: name, Asked: askedOf(r), watch: []string{dag.Name}}
		page.Version, err = u.Store.Versions.Get(ctx, dag.Row.VersionID)
		if err != nil {
			return nil, err
		}
		page.Hourly, page.RunName = hourly(page.Version), page.Asked.Get("run")
		page.Problems, err = u.problems(ctx, dag.File)
		if err != nil {
			return nil, err
		}
		page.Body, err = body(ctx, page)
		return &view{
			template: "dag", Section: "dags", Name: dag.Title(), Content: page, Watch: watched(page.watch, page.Panel.watch),
			Still: name == "trigger" || name == "backfill",
		}, err
	}
}

// watched gives nil, which is all, for more DAGs than a stream can name.
func watched(lists ...[]string) []string {
	const most = 50
	if dags := slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...)))); len(dags) <= most {
		return dags
	}
	return nil
}

// around gives the query without what opens a panel.
func around(a asked) asked {
	return a.with("run", "", "task", "", "map_index", "", "attempt", "", "tab", "", "part", "", "date", "")
}

func (u *UI) gridTab(ctx context.Context, page *dagPage) (any, error) {
	if page.RunName == "" && page.Asked.Get("task") != "" { // the search leads here
		latest, err := u.chooseRun(ctx, page)
		if err != nil {
			return nil, err
		} else if latest != nil {
			page.Asked = page.Asked.with("run", latest.Name)
		}
	}
	run, err := u.openPanel(ctx, &page.Panel, &page.DAG, page.Asked)
	if err != nil {
		return nil, err
	}
	pager := newPager(around(page.Asked), runsPerPage)
	if run != nil { // the grid turns to it, and stays there when the panel closes
		later, err := u.Store.Runs.CountLater(ctx, &run.Run)
		if err != nil {
			return nil, err
		}
		pager.Number = later/runsPerPage + 1
	}
	page.Panel.Close = pager.link(pager.Number, true)
	return u.grid(ctx, &page.DAG, page.Version, rundb.Filter{DAGID: page.DAG.ID}, pager, page.Asked)
}

// chooseRun gives the run that the URL names, or else the latest, or nil if there is none.
func (u *UI) chooseRun(ctx context.Context, page *dagPage) (*rundb.Listed, error) {
	recent, err := u.Store.Runs.Recent(ctx, []int64{page.DAG.ID}, runsPerPage)
	choice := func(run flow.Run) recentRun {
		return recentRun{run.Name, businessDate(page.Version, run.LogicalDate, run.RunAfter), run.State}
	}
	page.Choices = collect(recent[page.DAG.ID], choice)
	slices.Reverse(page.Choices)
	if page.RunName == "" && len(page.Choices) > 0 {
		page.RunName = page.Choices[0].Name
	}
	if err != nil || page.RunName == "" {
		return nil, err
	}
	run, err := u.Store.Runs.Listed(ctx, page.DAG.Name, page.RunName)
	if err == nil && !slices.ContainsFunc(page.Choices, func(c recentRun) bool { return c.Name == run.Name }) {
		page.Choices = append(page.Choices, choice(run.Run))
	}
	return run, err
}

// oneRun is chooseRun with that run's version, and with a panel if a task is selected.
func (u *UI) oneRun(ctx context.Context, page *dagPage) (run *rundb.Listed, version *flow.Version, err error) {
	run, err = u.chooseRun(ctx, page)
	if run == nil {
		return nil, page.Version, err
	}
	page.Asked = page.Asked.with("run", run.Name)
	if page.Asked.Get("task") != "" {
		_, err = u.openPanel(ctx, &page.Panel, &page.DAG, page.Asked)
		if err != nil {
			return nil, nil, err
		}
		page.Panel.Close = around(page.Asked).Link("run", run.Name)
	}
	version, err = u.Store.Versions.Get(ctx, run.VersionID)
	return run, version, err
}

// docsTab gives the tasks that have docs of their own.
func docsTab(_ context.Context, page *dagPage) (any, error) {
	return slices.DeleteFunc(slices.Clone(page.Version.Graph.Nodes), func(node *flow.Node) bool { return node.Doc == "" }), nil
}

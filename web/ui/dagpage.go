package ui

import (
	"context"
	"net/http"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/web/internal/masking"
	"github.com/medusa-scheduler/medusa/web/ui/paramform"
	"github.com/medusa-scheduler/medusa/web/ui/source"
)

// dagPages builds the list of DAGs, and the tabs of each.
type dagPages struct {
	store   *store.Store
	panels  *panels
	sources *source.Reader
	links   links
}

func (s *dagPages) pages() []page {
	return []page{
		pageAt("GET /dags", viewer, s.dagList),
		pageAt("GET /dags/{dag}", viewer, s.dagTab("grid", s.gridTab)),
		pageAt("GET /dags/{dag}/hours", viewer, s.dagTab("hours", s.hoursTab)),
		pageAt("GET /dags/{dag}/graph", viewer, s.dagTab("graph", s.graphTab)),
		pageAt("GET /dags/{dag}/gantt", viewer, s.dagTab("gantt", s.ganttTab)),
		pageAt("GET /dags/{dag}/code", viewer, s.dagTab("code", s.codeTab)),
		pageAt("GET /dags/{dag}/docs", viewer, s.dagTab("docs", docsTab)),
		pageAt("GET /dags/{dag}/trigger", operator, s.dagTab("trigger", triggerTab)),
		pageAt("GET /dags/{dag}/backfill", operator, s.dagTab("backfill", backfillTab)),
	}
}

// dagPage is one tab of a DAG, with a panel for whatever the URL selects.
type dagPage struct {
	DAG      dagRow
	Version  *flow.Version
	Tab      string
	Hourly   bool
	Problems problems
	Query    params
	// Body is the tab's own content.
	Body  any
	Panel panel
	// RunName is the run that the tabs for one run show, and Choices are those that they offer.
	RunName string
	Choices []recentRun
	watch   []string
}

type tab func(context.Context, *dagPage) (any, error)

func (s *dagPages) dagTab(name string, body tab) builder {
	return func(r *http.Request) (*view, error) {
		ctx := r.Context()
		dag, err := s.store.DAGs.Listed(ctx, r.PathValue("dag"))
		if err != nil {
			return nil, err
		}
		page := &dagPage{DAG: newDAGRow(ctx, *dag), Tab: name, Query: paramsOf(r), watch: []string{dag.Name}}
		page.Version, err = s.store.Versions.Get(ctx, dag.VersionID)
		if err != nil {
			return nil, err
		}
		page.Hourly = hourly(page.Version)
		page.RunName = page.Query.Get("run")
		page.Problems, err = readProblems(ctx, s.store.Deploys, dag.File)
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

// watched merges lists of DAGs. It gives nil, which means all DAGs, if they are more than a stream can name.
func watched(lists ...[]string) []string {
	const most = 50
	dags := slices.Concat(lists...)
	slices.Sort(dags)
	dags = slices.Compact(dags)
	if len(dags) > most {
		return nil
	}
	return dags
}

// withoutPanel gives the query without what opens a panel.
func withoutPanel(q params) params {
	return q.with("run", "", "task", "", "map_index", "", "attempt", "", "tab", "", "part", "", "date", "")
}

func (s *dagPages) gridTab(ctx context.Context, page *dagPage) (body any, err error) {
	if page.RunName == "" && page.Query.Get("task") != "" { // The search links to a task with no run.
		latest, err := s.chooseRun(ctx, page)
		if err != nil {
			return nil, err
		}
		if latest != nil {
			page.Query = page.Query.with("run", latest.Name)
		}
	}
	page.Panel, err = s.panels.open(ctx, &page.DAG, page.Query)
	if err != nil {
		return nil, err
	}
	pager := newPager(withoutPanel(page.Query), runsPerPage)
	if run := page.Panel.Run; run != nil { // The grid turns to the page with this run, and stays there when the panel closes.
		later, err := s.store.Runs.CountLater(ctx, &run.Run)
		if err != nil {
			return nil, err
		}
		pager.Number = later/runsPerPage + 1
	}
	page.Panel.Close = pager.link(pager.Number, true)
	g := newGrid(&page.DAG, page.Version, pager, page.Query)
	err = g.load(ctx, s.store.Runs, s.store.Instances, rundb.Filter{DAGID: page.DAG.ID})
	return g, err
}

// chooseRun gives the run that the URL names, or else the latest, or nil if there is none.
func (s *dagPages) chooseRun(ctx context.Context, page *dagPage) (*rundb.Listed, error) {
	recent, err := s.store.Runs.Recent(ctx, []int64{page.DAG.ID}, runsPerPage)
	if err != nil {
		return nil, err
	}
	choice := func(run flow.Run) recentRun {
		return recentRun{Name: run.Name, Date: businessDate(page.Version, run.LogicalDate, run.RunAfter), State: run.State}
	}
	page.Choices = collect(recent[page.DAG.ID], choice)
	slices.Reverse(page.Choices)
	if page.RunName == "" && len(page.Choices) > 0 {
		page.RunName = page.Choices[0].Name
	}
	if page.RunName == "" {
		return nil, nil
	}
	run, err := s.store.Runs.Listed(ctx, page.DAG.Name, page.RunName)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(page.Choices, func(c recentRun) bool { return c.Name == run.Name }) {
		page.Choices = append(page.Choices, choice(run.Run))
	}
	return run, nil
}

// oneRun is chooseRun with that run's version, and with a panel if a task is selected.
func (s *dagPages) oneRun(ctx context.Context, page *dagPage) (run *rundb.Listed, version *flow.Version, err error) {
	run, err = s.chooseRun(ctx, page)
	if run == nil {
		return nil, page.Version, err
	}
	page.Query = page.Query.with("run", run.Name)
	if page.Query.Get("task") != "" {
		page.Panel, err = s.panels.open(ctx, &page.DAG, page.Query)
		if err != nil {
			return nil, nil, err
		}
		page.Panel.Close = withoutPanel(page.Query).Link("run", run.Name)
	}
	version, err = s.store.Versions.Get(ctx, run.VersionID)
	return run, version, err
}

// docsTab gives the tasks that have docs of their own.
func docsTab(_ context.Context, page *dagPage) (any, error) {
	return slices.DeleteFunc(slices.Clone(page.Version.Graph.Nodes), func(node *flow.Node) bool { return node.Doc == "" }), nil
}

func triggerTab(ctx context.Context, page *dagPage) (any, error) {
	return paramform.Fields(masking.Of(ctx), page.Version), nil
}

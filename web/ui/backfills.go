package ui

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/backfilldb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
)

type backfillForm struct {
	Tasks    []*flow.Node
	From, To string
}

// backfillTab proposes the last week that is due.
func backfillTab(_ context.Context, page *dagPage) (any, error) {
	last := flow.Now()
	if period, found := page.Version.BackfillCalendar(flow.Cursor{}).Latest(last); found {
		last = period.Start
	}
	tasks := slices.DeleteFunc(slices.Clone(page.Version.Graph.Nodes), func(node *flow.Node) bool { return node.Streaming })
	return backfillForm{Tasks: tasks, From: page.DAG.Zone.Day(last.AddDate(0, 0, -6)), To: page.DAG.Zone.Day(last)}, nil
}

type backfillRow struct {
	backfilldb.Listed
	Done, Failed, Total int
	// State stands for Status in colour and icon.
	State  flow.State
	Status phrase
}

func newBackfillRow(b backfilldb.Listed) backfillRow {
	row := backfillRow{Listed: b, Failed: b.Runs[flow.Failed], Done: b.Runs[flow.Success] + b.Runs[flow.Failed]}
	row.Total = row.Done + b.Runs[flow.Queued] + b.Runs[flow.Running]
	switch {
	case row.Done < row.Total && b.Paused:
		row.State = flow.Deferred
		row.Status = phrase("Paused")
	case row.Done < row.Total:
		row.State = flow.Running
		row.Status = stateNames[flow.Running]
	case b.Cancelled:
		row.State = flow.Removed
		row.Status = phrase("Cancelled")
	case row.Failed > 0:
		row.State = flow.Failed
		row.Status = stateNames[flow.Failed]
	default:
		row.State = flow.Success
		row.Status = stateNames[flow.Success]
	}
	return row
}

// backfillPages builds the list of backfills, and the page of each.
type backfillPages struct {
	store  *store.Store
	panels *panels
}

func (s *backfillPages) pages() []page {
	return []page{pageAt("GET /backfills", viewer, s.backfills), pageAt("GET /backfills/{id}", viewer, s.backfill)}
}

func (s *backfillPages) backfills(r *http.Request) (*view, error) {
	page := newListPage[backfillRow](r, "backfills")
	backfills, total, err := s.store.Backfills.List(r.Context(), 0, page.Pager.page())
	page.Rows = collect(backfills, newBackfillRow)
	page.Pager.Total = total
	return &view{template: "backfills", Section: "backfills", Title: phrase("Backfills"), Content: page}, err
}

// backfillPage shows a backfill's runs in one of the DAGs that it reaches.
type backfillPage struct {
	backfillRow
	DAGs     []string
	DAG      dagRow
	Operates bool
	Grid     *grid
	Panel    panel
}

func (s *backfillPages) backfill(r *http.Request) (*view, error) {
	ctx := r.Context()
	q := paramsOf(r)
	id, ok := pathID(r)
	if !ok {
		return nil, flow.NotFoundf("there is no backfill %q", r.PathValue("id"))
	}
	found, _, err := s.store.Backfills.List(ctx, id, paging.Page{Limit: 1})
	if err != nil {
		return nil, err
	}
	page := &backfillPage{backfillRow: newBackfillRow(found[0])}
	own, err := s.store.DAGs.Get(ctx, page.DAGName)
	if err != nil {
		return nil, err
	}
	page.Operates = operates(ctx, own.Owners...)
	shown, err := s.store.DAGs.Listed(ctx, cmp.Or(q.Get("dag"), page.DAGName))
	if err != nil {
		return nil, err
	}
	page.DAG = newDAGRow(ctx, *shown)
	page.DAGs, err = s.store.Backfills.DAGNames(ctx, id)
	if err != nil {
		return nil, err
	}
	version, err := s.store.Versions.Get(ctx, shown.VersionID)
	if err != nil {
		return nil, err
	}
	page.Panel, err = s.panels.open(ctx, &page.DAG, q)
	if err != nil {
		return nil, err
	}
	page.Grid = newGrid(&page.DAG, version, newPager(withoutPanel(q), runsPerPage), q)
	err = page.Grid.load(ctx, s.store.Runs, s.store.Instances, rundb.Filter{DAGID: shown.ID, BackfillID: id})
	watch := watched(page.DAGs, page.Panel.watch)
	return &view{template: "backfill", Section: "backfills", Title: phrase("Backfill"), Content: page, Watch: watch}, err
}

package ui

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"

	"github.com/medusa-scheduler/medusa/internal/flow"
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
	return backfillForm{tasks, page.DAG.Zone.Day(last.AddDate(0, 0, -6)), page.DAG.Zone.Day(last)}, nil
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
		row.State, row.Status = flow.Deferred, phrase("Paused")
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

// listPage is a page of any list, with times in the reader's zone.
type listPage[Row any] struct {
	Rows  []Row
	Pager pager
	Asked asked
	Zone  zone
	// Operates and Administers are the visitor's roles over the whole site. Tab is the page's name in its section.
	Operates, Administers bool
	Tab                   string
}

func newListPage[Row any](r *http.Request, tab string) *listPage[Row] {
	a := askedOf(r)
	return &listPage[Row]{
		Pager: newPager(a, rowsPerPage), Asked: a, Zone: readersZone(r), Operates: has(r.Context(), siteOperator), Administers: has(r.Context(), siteAdmin), Tab: tab,
	}
}

func (u *UI) backfills(r *http.Request) (*view, error) {
	page := newListPage[backfillRow](r, "backfills")
	backfills, total, err := u.Store.Backfills.List(r.Context(), 0, page.Pager.page())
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

func pathNumber(r *http.Request, what string) (int64, error) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if err != nil || id < 1 {
		return 0, flow.NotFoundf("there is no %s %q", what, r.PathValue("id"))
	}
	return id, nil
}

func (u *UI) backfill(r *http.Request) (*view, error) {
	ctx, a := r.Context(), askedOf(r)
	id, err := pathNumber(r, "backfill")
	if err != nil {
		return nil, err
	}
	found, _, err := u.Store.Backfills.List(ctx, id, paging.Page{Limit: 1})
	if err != nil {
		return nil, err
	}
	page := &backfillPage{backfillRow: newBackfillRow(found[0])}
	own, ownErr := u.Store.DAGs.Get(ctx, page.DAGName)
	dag, dagErr := u.Store.DAGs.Listed(ctx, cmp.Or(a.Get("dag"), page.DAGName))
	page.DAGs, err = u.Store.Backfills.DAGNames(ctx, id)
	if cmp.Or(ownErr, dagErr, err) != nil {
		return nil, cmp.Or(ownErr, dagErr, err)
	}
	page.DAG = newDAGRow(ctx, *dag)
	page.Operates = operates(ctx, own.Owners...)
	version, err := u.Store.Versions.Get(ctx, dag.Row.VersionID)
	if err == nil {
		_, err = u.openPanel(ctx, &page.Panel, &page.DAG, a)
	}
	if err == nil {
		page.Grid, err = u.grid(ctx, &page.DAG, version, rundb.Filter{DAGID: dag.ID, BackfillID: id}, newPager(around(a), runsPerPage), a)
	}
	return &view{template: "backfill", Section: "backfills", Title: phrase("Backfill"), Content: page, Watch: watched(page.DAGs, page.Panel.watch)}, err
}

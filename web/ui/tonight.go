package ui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/oncall/forecast"
	"github.com/medusa-scheduler/medusa/internal/store/holddb"
	"github.com/medusa-scheduler/medusa/internal/store/versiondb"
)

const plannedPerPage = 100

type tonightPage struct {
	Asked         asked
	Teams         []string
	Rows          []plannedRow
	Pager         pager
	Runs, Blocked int
	Holds         []holdRow
	Refusal       i18n.Text
}

type plannedRow struct {
	Run *forecast.Run
	*forecast.Task
	// Opens is set for the first row of its run.
	Opens, Operates bool
}

type holdRow struct {
	holddb.Listed
	Date     string
	Operates bool
}

// keepSlowPlan lets a large site spend a tenth of its time on a plan at most. A small one's is always fresh.
func keepSlowPlan(took time.Duration) time.Duration {
	if took < 50*time.Millisecond {
		return 0
	}
	return 10 * took
}

func (u *UI) tonight(r *http.Request) (*view, error) {
	ctx := r.Context()
	page := &tonightPage{Asked: askedOf(r)}
	definitions, err := u.Store.Versions.Definitions(ctx)
	if err != nil {
		return nil, err
	}
	filter := taskFilterOf(page.Asked)
	runs, err := u.plans.get(fmt.Sprintf("%q %v %q", page.Asked.Get("date"), u.Store.Purview(ctx), filter), keepSlowPlan, func() ([]*forecast.Run, error) {
		return u.plan(ctx, page.Asked.Get("date"), filter, definitions)
	})
	if errors.Is(err, flow.ErrInvalid) {
		page.Refusal, err = i18n.FromError(err), nil
	}
	page.list(runs, filter)
	versions := map[string]*flow.Version{}
	for _, definition := range definitions {
		versions[definition.DAG.ID] = definition.Version
	}
	mayChange := func(dagID string) bool {
		return versions[dagID] != nil && operates(ctx, versions[dagID].DAG.Owners()...)
	}
	for i, row := range page.Rows {
		page.Rows[i].Opens = i == 0 || row.Run != page.Rows[i-1].Run
		page.Rows[i].Operates = mayChange(row.Run.DAGID)
	}
	all, holdsErr := u.Store.Holds.All(ctx)
	for _, hold := range first(all, plannedPerPage) {
		row := holdRow{Listed: hold, Operates: mayChange(hold.DAGName)}
		if version := versions[hold.DAGName]; version != nil && hold.LogicalDate != nil {
			row.Date = version.LocalDate(*hold.LogicalDate)
		}
		page.Holds = append(page.Holds, row)
	}
	var teamsErr error
	page.Teams, teamsErr = u.Store.DAGs.TeamNames(ctx)
	return &view{template: "tonight", Section: "tonight", Title: phrase("Tonight"), Content: page}, cmp.Or(err, holdsErr, teamsErr)
}

// plan gives the runs of a day or, with no date, of the next 24 hours.
func (u *UI) plan(ctx context.Context, date string, filter taskFilter, definitions []versiondb.Definition) ([]*forecast.Run, error) {
	all, err := u.Store.Snapshots.LiveDAGs(ctx)
	if err != nil {
		return nil, err
	}
	request := forecast.Request{Date: date, Ahead: date == ""}
	if filter != (taskFilter{}) {
		dags, _ := filter.narrow(definitions)
		request.DAGIDs = collect(dags, func(d versiondb.Definition) string { return d.DAG.ID })
		if len(dags) == 0 {
			return nil, nil
		}
	}
	return forecast.Make(ctx, u.Store, all, request)
}

func (p *tonightPage) list(runs []*forecast.Run, filter taskFilter) {
	p.Pager = newPager(p.Asked, plannedPerPage)
	onlyBlocked := p.Asked.Get("blocked") != ""
	for _, run := range runs {
		before := p.Pager.Total
		for _, task := range run.Tasks {
			if !filter.takes(task.TaskID, task.Owner, task.Queue) || onlyBlocked && task.Block.IsZero() {
				continue
			}
			if !task.Block.IsZero() {
				p.Blocked++
			}
			p.Pager.Total++
			if p.Pager.Total >= p.Pager.First() && len(p.Rows) < p.Pager.Size {
				p.Rows = append(p.Rows, plannedRow{Run: run, Task: task})
			}
		}
		p.Runs += min(p.Pager.Total-before, 1)
	}
}

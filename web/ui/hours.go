package ui

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

const (
	daysPerPage = 14
	// maxPeriodsADay is a run every five minutes.
	maxPeriodsADay = 288
)

// hourly reports whether a DAG's runs suit a matrix of days and hours.
func hourly(version *flow.Version) bool {
	if !version.HasCalendar() || version.Daily() {
		return false
	}
	periods := 0
	now := flow.Now()
	for range version.BackfillCalendar(flow.Cursor{}).Between(now.Add(-24*time.Hour), now) {
		periods++
		if periods > maxPeriodsADay {
			return false
		}
	}
	return true
}

// matrix has days as rows, the latest first.
type matrix struct {
	Days           []*day
	Earlier, Later string
}

type day struct {
	Date             string
	Today            bool
	Succeeded, Total int
	Hours            [24]hour
}

// hour stands for the one of its periods that most needs attention.
type hour struct {
	// Key is a state's, "future" for a period that is to come, "missing" for one that has no run, or empty.
	Key, Link, Time string
	State           flow.State
	Count           int
	Selected        bool
}

var hourUrgency = []string{"", "success", "future", "missing", "queued", "running", "failed"}

func (s *dagPages) hoursTab(ctx context.Context, page *dagPage) (any, error) {
	if !page.Hourly {
		return nil, flow.NotFoundf("the hour matrix is for a DAG that runs 2 to %d times a day; the grid shows any", maxPeriodsADay)
	}
	dag, err := s.store.Snapshots.DAG(ctx, page.DAG.Name)
	if err != nil {
		return nil, err
	}
	zone := zoneOf(dag.Version)
	number := min(page.Query.number("page", 1), 10_000)
	year, month, today := flow.Now().In(zone.location).Date()
	last := time.Date(year, month, today+1-(number-1)*daysPerPage, 0, 0, 0, 0, time.UTC)
	from := flow.Day(last.AddDate(0, 0, 1-daysPerPage), zone.location).Start
	before := flow.Day(last, zone.location).End
	runs, err := s.store.Runs.Dated(ctx, dag.ID, from, before)
	if err != nil {
		return nil, err
	}
	days := map[string]*day{}
	made := map[int64]bool{}
	base := withoutPanel(page.Query)
	onlyTask := ""
	if nodes := dag.Version.Graph.Nodes; len(nodes) == 1 {
		onlyTask = nodes[0].ID
	}
	for _, run := range runs {
		made[run.LogicalDate.UnixMicro()] = true
		link := base.Link("run", run.Name, "task", onlyTask)
		addHour(days, zone, *run.LogicalDate, hour{Key: string(run.State), State: run.State, Link: link, Selected: run.Name == page.RunName})
	}
	for period := range dag.Version.Calendar(dag.Cursor).Between(from, before) {
		date := zone.Minute(period.Start)
		key := "future"
		if dag.Passed(period.Start) || period.RunAfter.Before(flow.Now()) {
			key = "missing"
		}
		if !made[period.Start.UnixMicro()] {
			addHour(days, zone, period.Start, hour{Key: key, Link: base.Link("date", date), Selected: date == page.Query.Get("date")})
		}
	}
	pager := pager{name: "page", around: base}
	m := &matrix{Earlier: pager.link(number+1, len(days) > 0), Later: pager.link(number-1, number > 1)}
	m.Days = slices.SortedFunc(maps.Values(days), func(a, b *day) int { return strings.Compare(b.Date, a.Date) })
	page.Panel, err = s.panels.open(ctx, &page.DAG, page.Query)
	return m, err
}

func addHour(days map[string]*day, zone zone, at time.Time, one hour) {
	date := zone.Day(at)
	if days[date] == nil {
		days[date] = &day{Date: date, Today: date == zone.Day(flow.Now())}
	}
	d := days[date]
	d.Total++
	if one.State == flow.Success {
		d.Succeeded++
	}
	cell := &d.Hours[at.In(zone.location).Hour()]
	count := cell.Count + 1
	selected := cell.Selected || one.Selected
	if slices.Index(hourUrgency, one.Key) > slices.Index(hourUrgency, cell.Key) {
		*cell = one
		cell.Time = zone.Minute(at)
	}
	cell.Count = count
	cell.Selected = selected
}

// Legend gives the states that a run can have.
func (*matrix) Legend() []flow.State {
	return []flow.State{flow.Queued, flow.Running, flow.Success, flow.Failed}
}

package ui

import (
	"cmp"
	"context"
	"html/template"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
)

const (
	// runsPerPage is two days of an hourly DAG.
	runsPerPage = 48
	// barHeight is that of the longest run's bar, in the units of its view box.
	barHeight = 32
)

// grid has tasks as rows and runs as columns, oldest first.
type grid struct {
	Zone    zone
	Pager   pager
	Periods []period
	Columns []column
	Rows    []row
}

// period heads the columns of one day, or of one month if each run has its own day.
type period struct {
	Label   string
	Columns int
}

type column struct {
	*store.ListedRun
	// Label is the day of the month or the hour, and Minutes is set unless every run is on the hour.
	Label, Minutes string
	Bar            int
	Selected       bool
}

type row struct {
	TaskID, Title string
	// Gone marks a task that only earlier versions have.
	Gone, Mapped, Selected bool
	Cells                  template.HTML
}

func (u *UI) grid(ctx context.Context, dag *dagRow, pager pager, runName, taskID string) (*grid, error) {
	runs, total, err := u.Store.ListRuns(ctx, store.RunFilter{DAGID: dag.ID}, pager.page("-run_after"))
	if err != nil {
		return nil, err
	}
	slices.Reverse(runs)
	pager.Total = total
	g := &grid{Zone: dag.Zone, Pager: pager}
	ids := make([]int64, len(runs))
	for i := range runs {
		ids[i], g.Columns = runs[i].ID, append(g.Columns, column{ListedRun: &runs[i], Selected: runs[i].Name == runName})
	}
	g.labelColumns()
	g.measureBars()
	version, err := u.Store.Version(ctx, dag.VersionID)
	if err != nil {
		return nil, err
	}
	states, err := u.Store.TaskStates(ctx, ids)
	if err != nil {
		return nil, err
	}
	g.Rows = taskRows(version.Graph, states)
	for i := range g.Rows {
		g.Rows[i].Selected = g.Rows[i].TaskID == taskID
		g.Rows[i].Cells = g.cells(&g.Rows[i], states)
	}
	return g, nil
}

func (g *grid) labelColumns() {
	dates, days, onTheHour, atMidnight := make([]time.Time, len(g.Columns)), map[string]bool{}, true, true
	for i, column := range g.Columns {
		dates[i] = dataDate(column.Run).In(g.Zone.location)
		days[dates[i].Format(time.DateOnly)] = true
		onTheHour = onTheHour && dates[i].Minute() == 0
		atMidnight = atMidnight && onTheHour && dates[i].Hour() == 0
	}
	// A few manual runs do not make a daily DAG's columns hours.
	periodLayout, labelLayout, daily := "Jan 2", "15", atMidnight || (len(days) > 1 && 3*len(days) > 2*len(dates))
	if daily {
		periodLayout, labelLayout = "Jan 2006", "2"
	}
	for i, date := range dates {
		if g.Columns[i].Label = date.Format(labelLayout); !daily && !onTheHour {
			g.Columns[i].Minutes = date.Format(":04")
		}
		if label := date.Format(periodLayout); i == 0 || label != g.Periods[len(g.Periods)-1].Label {
			g.Periods = append(g.Periods, period{Label: label})
		}
		g.Periods[len(g.Periods)-1].Columns++
	}
}

func (g *grid) measureBars() {
	lengths, longest, now := make([]time.Duration, len(g.Columns)), time.Millisecond, time.Now()
	for i, column := range g.Columns {
		if column.StartedAt != nil {
			lengths[i] = cmp.Or(column.EndedAt, &now).Sub(*column.StartedAt)
			longest = max(longest, lengths[i])
		}
	}
	for i, length := range lengths {
		g.Columns[i].Bar = max(int(barHeight*length.Seconds()/longest.Seconds()), 2)
	}
}

// taskRows gives the live tasks in graph order, then those that only the runs have.
func taskRows(graph *flow.Graph, states map[int64]flow.TaskStates) []row {
	var rows []row
	for _, node := range graph.Nodes {
		rows = append(rows, row{TaskID: node.ID, Title: cmp.Or(node.DisplayName, node.ID), Mapped: node.Expansion != nil})
	}
	gone := map[string]bool{}
	for _, tasks := range states {
		for id := range tasks {
			if graph.Node(id) == nil {
				gone[id] = true
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(gone)) {
		rows = append(rows, row{TaskID: id, Title: id, Gone: true})
	}
	return rows
}

// cells is written by hand because a template takes too long over 25,000 of them. It holds no user's text.
func (g *grid) cells(row *row, states map[int64]flow.TaskStates) template.HTML {
	var html strings.Builder
	for _, column := range g.Columns {
		state, exists := states[column.ID].Of(row.TaskID)
		if !exists {
			html.WriteString("<td></td>")
			continue
		}
		html.WriteString(`<td data-state="`)
		html.WriteString(template.HTMLEscapeString(stateKey(state)))
		html.WriteString(`" title="`)
		html.WriteString(template.HTMLEscapeString(stateName(state)))
		if row.Selected && column.Selected {
			html.WriteString(`" aria-selected="true" tabindex="0"></td>`)
		} else {
			html.WriteString(`" tabindex="-1"></td>`)
		}
	}
	return template.HTML(html.String())
}

// LatestID is the run of the last column, where the Tab key enters the grid.
func (g *grid) LatestID() int64 { return g.Columns[len(g.Columns)-1].ID }

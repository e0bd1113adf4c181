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
	"github.com/medusa-scheduler/medusa/internal/store/instancedb"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
)

const (
	// runsPerPage is a little over two days of an hourly DAG.
	runsPerPage  = 50
	tasksPerPart = 1000
	// cellWidth is a column's, and barHeight that of the longest run's bar, in pixels.
	cellWidth = 22
	barHeight = 32
)

// grid has tasks as rows and runs as columns, oldest first.
type grid struct {
	DAG         *dagRow
	Pager, Part pager
	Around      params
	Periods     []period
	Columns     []column
	Rows        []row
	// Legend has the states on show, and Names is the width of the tasks' names: short, medium or long.
	Legend []flow.State
	Names  string

	version *flow.Version
	// query selects a run and a task.
	query params
}

// period heads the columns of one day, or of one month if each run has its own day.
type period struct {
	Label string
	Width int
}

type column struct {
	*rundb.Listed
	// Label is the day of the month or the hour, and Minutes is set unless every run is on the hour.
	Date, Label, Minutes string
	Bar                  int
	Selected             bool
	cells                map[string]instancedb.Cell
}

type row struct {
	TaskID, Title string
	// Gone marks a task that only earlier versions have.
	Gone, Mapped, Selected bool
}

func newGrid(dag *dagRow, version *flow.Version, pager pager, q params) *grid {
	around := withoutPanel(q)
	return &grid{DAG: dag, Pager: pager, Around: around, Part: pagerNamed("rows", around, tasksPerPart), version: version, query: q}
}

// load fills the grid with its page of the runs that a filter selects.
func (g *grid) load(ctx context.Context, runs *rundb.Store, instances *instancedb.Store, filter rundb.Filter) error {
	listed, total, err := runs.List(ctx, filter, g.Pager.page("-run_after"))
	if err != nil {
		return err
	}
	cells, err := instances.Cells(ctx, listed...)
	if err != nil {
		return err
	}
	slices.Reverse(listed)
	g.Pager.Total = total
	for i, run := range listed {
		date := businessDate(g.version, run.LogicalDate, run.RunAfter)
		g.Columns = append(g.Columns, column{Listed: &listed[i], Date: date, Selected: run.Name == g.query.Get("run"), cells: cells[run.ID]})
	}
	g.labelColumns()
	g.measureBars()
	g.listTasks(g.version.Graph, g.query.Get("task"))
	return nil
}

func (g *grid) labelColumns() {
	dates := make([]time.Time, len(g.Columns))
	days := map[string]bool{}
	onTheHour := true
	atMidnight := true
	for i, column := range g.Columns {
		dates[i] = dataDate(column.Run).In(g.DAG.Zone.location)
		days[dates[i].Format(time.DateOnly)] = true
		onTheHour = onTheHour && dates[i].Minute() == 0
		atMidnight = atMidnight && onTheHour && dates[i].Hour() == 0
	}
	mostlyOneADay := len(days) > 1 && 3*len(days) > 2*len(dates) // A few manual runs do not make a daily DAG's columns hours.
	oneWholeDay := len(dates) == 1 && g.Columns[0].Date == dates[0].Format(time.DateOnly)
	daily := atMidnight || mostlyOneADay || oneWholeDay
	periodLayout, labelLayout := "01-02", "15"
	if daily {
		periodLayout, labelLayout = "2006-01", "02"
	}
	for i, date := range dates {
		g.Columns[i].Label = date.Format(labelLayout)
		if !daily && !onTheHour {
			g.Columns[i].Minutes = date.Format(":04")
		}
		if label := date.Format(periodLayout); i == 0 || label != g.Periods[len(g.Periods)-1].Label {
			g.Periods = append(g.Periods, period{Label: label})
		}
		g.Periods[len(g.Periods)-1].Width += cellWidth
	}
}

func (g *grid) measureBars() {
	lengths := make([]time.Duration, len(g.Columns))
	longest := time.Millisecond
	now := flow.Now()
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

// listTasks puts the live tasks in graph order, then those that only the runs have.
func (g *grid) listTasks(graph *flow.Graph, selected string) {
	rows := collect(graph.Nodes, func(node *flow.Node) row {
		return row{TaskID: node.ID, Title: cmp.Or(node.DisplayName, node.ID), Mapped: node.Expansion != nil, Selected: node.ID == selected}
	})
	gone := map[string]bool{}
	var seen flow.States
	for _, column := range g.Columns {
		for id, cell := range column.cells {
			seen |= cell.States
			if graph.Node(id) == nil {
				gone[id] = true
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(gone)) {
		rows = append(rows, row{TaskID: id, Title: id, Gone: true, Selected: id == selected})
	}
	g.Legend = slices.DeleteFunc(slices.Clone(stateOrder), func(state flow.State) bool { return seen.With(state) != seen })
	g.Rows = pageOf(&g.Part, rows)
	longest := 0
	for _, row := range g.Rows {
		longest = max(longest, len(row.Title))
	}
	switch {
	case longest < 15:
		g.Names = "short"
	case longest < 30:
		g.Names = "medium"
	default:
		g.Names = "long"
	}
}

// cells is written by hand because a template takes too long over 25,000 of them. It contains no user's text.
func (l *language) cells(g *grid, row row) template.HTML {
	var html strings.Builder
	var last instancedb.Cell
	opening := "<td"
	for _, column := range g.Columns {
		if cell := column.cells[row.TaskID]; cell != last {
			last = cell
			opening = l.cellTag(cell)
		}
		html.WriteString(opening)
		if row.Selected && column.Selected {
			html.WriteString(` aria-selected="true" tabindex="0"`)
		}
		html.WriteString("></td>")
	}
	return template.HTML(html.String())
}

func (l *language) cellTag(cell instancedb.Cell) string {
	state := cell.States.Summary()
	key := stateKey(state)
	title := l.stateName(state)
	class := ""
	switch {
	case cell.States == 0:
		return "<td"
	case cell.Unselected:
		key = "unselected"
		title = l.translate(phrase("Not selected"))
	case cell.Stale:
		class = ` class="stale"`
		title = l.translate(phrase("Stale"))
	case cell.Marked:
		class = ` class="marked"`
		title += " · " + l.translate(phrase("Marked by hand"))
	}
	return `<td data-state="` + key + `" title="` + title + `"` + class
}

// LatestID is the run of the last column, where the Tab key enters the grid.
func (g *grid) LatestID() int64 { return g.Columns[len(g.Columns)-1].ID }

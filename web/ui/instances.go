package ui

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/internal/store/instancedb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/versiondb"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

const (
	// The store narrows a search by DAGs and by task ids, and not by their pairs, so a page may take several reads.
	maxSearchReads = 10
	searchBatch    = 200
	maxSearchedIDs = 5000
)

type instancesPage struct {
	Asked         asked
	States        []flow.State
	Teams, Queues []string
	Rows          []instanceRow
	// Next leads on, and Refusal says what is wrong with a filter.
	Next     string
	Refusal  i18n.Text
	Operates bool
}

type instanceRow struct {
	instancedb.Listed
	Date       string
	Detail     i18n.Text
	Zone       zone
	Start, End *time.Time
	Operates   bool
}

// taskFilter selects tasks by their definitions.
type taskFilter struct{ dag, task, team, queue string }

func taskFilterOf(a asked) taskFilter {
	return taskFilter{strings.ToLower(a.Get("dag")), strings.ToLower(a.Get("task")), roles.TeamOf(a.Get("owner")), a.Get("queue")}
}

func holds(text, lowered string) bool {
	return lowered == "" || strings.Contains(strings.ToLower(text), lowered)
}

func (f taskFilter) takes(taskID, owner, queue string) bool {
	return cmp.Or(f.queue, queue) == queue && holds(taskID, f.task) && (f.team == "" || holds(owner, f.team) && slices.Contains(roles.TeamsOf([]string{owner}), f.team))
}

// narrow gives the DAGs with a task that it takes, which is not nil, and the ids of those tasks.
func (f taskFilter) narrow(definitions []versiondb.Definition) (dags []versiondb.Definition, taskIDs []string) {
	dags, ids := []versiondb.Definition{}, map[string]bool{}
	for _, definition := range definitions {
		found := false
		if holds(definition.DAG.ID, f.dag) {
			for _, node := range definition.Graph.Nodes {
				if f.takes(node.ID, node.Owner, node.Queue) {
					found, ids[node.ID] = true, true
				}
			}
		}
		if found {
			dags = append(dags, definition)
		}
	}
	return dags, slices.Collect(maps.Keys(ids))
}

func queueNames(definitions []versiondb.Definition) []string {
	names := map[string]bool{}
	for _, definition := range definitions {
		for _, node := range definition.Graph.Nodes {
			names[node.Queue] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

func (u *UI) instances(r *http.Request) (*view, error) {
	ctx := r.Context()
	page := &instancesPage{Asked: askedOf(r), States: stateOrder, Operates: has(ctx, operator)}
	definitions, err := u.Store.Versions.Definitions(ctx)
	if err == nil {
		page.Queues = queueNames(definitions)
		page.Teams, err = u.Store.DAGs.TeamNames(ctx)
	}
	if err == nil {
		err = u.findInstances(ctx, page, definitions)
	}
	if errors.Is(err, flow.ErrInvalid) {
		page.Refusal, err = i18n.FromError(err), nil
	}
	return &view{template: "instances", Section: "instances", Title: phrase("Task instances"), Content: page}, err
}

func (u *UI) instanceSearch(ctx context.Context, a asked, definitions []versiondb.Definition) (search instancedb.Search, err error) {
	if name := a.Get("state"); name != "" {
		search.State = new(flow.State(unless(name, "none")))
		if !slices.Contains(stateOrder, *search.State) {
			return search, flow.Invalidf("there is no state %q", name)
		}
	}
	if filter := taskFilterOf(a); filter != (taskFilter{}) {
		dags, taskIDs := filter.narrow(definitions)
		search.DAGIDs = collect(dags, func(d versiondb.Definition) int64 { return d.DAGID })
		if filter != (taskFilter{dag: filter.dag}) && len(taskIDs) <= maxSearchedIDs {
			search.TaskIDs = taskIDs
		}
	}
	if a.Get("from")+a.Get("to") == "" {
		return search, nil
	}
	zones, err := u.Store.DAGs.Timezones(ctx)
	search.Dates = map[string]timetable.Interval{}
	for _, name := range zones {
		from, fromErr := flow.ParseLocal(cmp.Or(a.Get("from"), "1970-01-01"), newZone(name).location)
		to, toErr := flow.ParseLocal(cmp.Or(a.Get("to"), "9000-01-01"), newZone(name).location)
		search.Dates[name] = timetable.Interval{Start: from.Start, End: to.End}
		err = cmp.Or(err, fromErr, toErr)
	}
	return search, err
}

func (u *UI) findInstances(ctx context.Context, page *instancesPage, definitions []versiondb.Definition) error {
	search, err := u.instanceSearch(ctx, page.Asked, definitions)
	if err != nil {
		return err
	}
	filter := taskFilterOf(page.Asked)
	offset := page.Asked.number("skip", 0)
	more := true
	var found []instancedb.Listed
	for reads, size := 0, rowsPerPage+1; more && len(found) < rowsPerPage && reads < maxSearchReads; reads, size = reads+1, searchBatch {
		batch, err := u.Store.Instances.Search(ctx, search, paging.Page{Limit: size, Offset: offset})
		if err != nil {
			return err
		}
		more = len(batch) == size
		for _, instance := range batch {
			if len(found) == rowsPerPage {
				more = true
				break
			}
			task := cmp.Or(instance.Task, &flow.Node{Task: &flow.Task{}})
			offset++
			if filter.takes(instance.TaskID, task.Owner, task.Queue) {
				found = append(found, instance)
			}
		}
	}
	if more {
		page.Next = page.Asked.Link("skip", strconv.Itoa(offset))
	}
	details, err := u.details(ctx, found)
	versions, versionsErr := u.Store.Versions.ByID(ctx, collect(found, func(i instancedb.Listed) int64 { return i.Run.VersionID }))
	err = cmp.Or(err, versionsErr)
	if err != nil {
		return err
	}
	for i, instance := range found {
		run := instance.Run
		version := versions[instance.Run.VersionID]
		start, end := instance.Times()
		page.Rows = append(page.Rows, instanceRow{instance, businessDate(version, run.LogicalDate, run.RunAfter), details[i], zoneOf(version), start, end, operates(ctx, run.Owners...)})
	}
	return nil
}

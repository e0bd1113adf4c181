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
	"github.com/medusa-scheduler/medusa/internal/store"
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

// searchPages builds the two searches: that of task instances, and the quick one of DAGs and tasks.
type searchPages struct{ store *store.Store }

func (s *searchPages) pages() []page {
	return []page{pageAt("GET /instances", viewer, s.instances), pageAt("GET /search", viewer, s.search)}
}

type instancesPage struct {
	Query         params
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

func taskFilterOf(q params) taskFilter {
	return taskFilter{
		dag:   strings.ToLower(q.Get("dag")),
		task:  strings.ToLower(q.Get("task")),
		team:  roles.TeamOf(q.Get("owner")),
		queue: q.Get("queue"),
	}
}

// containsFold looks for a part, which must be in lower case, in a text of any case.
func containsFold(text, part string) bool {
	return part == "" || strings.Contains(strings.ToLower(text), part)
}

func (f taskFilter) takes(taskID, owner, queue string) bool {
	onQueue := f.queue == "" || f.queue == queue
	return onQueue && containsFold(taskID, f.task) && f.takesOwner(owner)
}

func (f taskFilter) takesOwner(owner string) bool {
	if f.team == "" {
		return true
	}
	// The first test is implied by the second, and is much cheaper.
	return containsFold(owner, f.team) && slices.Contains(roles.TeamsOf([]string{owner}), f.team)
}

// narrow gives the DAGs that have a task which the filter takes, and the ids of those tasks.
func (f taskFilter) narrow(definitions []versiondb.Definition) (dags []versiondb.Definition, taskIDs []string) {
	ids := map[string]bool{}
	for _, definition := range definitions {
		if !containsFold(definition.DAG.ID, f.dag) {
			continue
		}
		found := false
		for _, node := range definition.Graph.Nodes {
			if f.takes(node.ID, node.Owner, node.Queue) {
				found = true
				ids[node.ID] = true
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

func (s *searchPages) instances(r *http.Request) (*view, error) {
	ctx := r.Context()
	page := &instancesPage{Query: paramsOf(r), States: stateOrder, Operates: has(ctx, operator)}
	definitions, err := s.store.Versions.Definitions(ctx)
	if err != nil {
		return nil, err
	}
	page.Queues = queueNames(definitions)
	page.Teams, err = s.store.DAGs.TeamNames(ctx)
	if err != nil {
		return nil, err
	}
	err = s.findInstances(ctx, page, definitions)
	if errors.Is(err, flow.ErrInvalid) {
		page.Refusal = i18n.FromError(err)
		err = nil
	}
	return &view{template: "instances", Section: "instances", Title: phrase("Task instances"), Content: page}, err
}

func (s *searchPages) instanceSearch(ctx context.Context, q params, definitions []versiondb.Definition) (instancedb.Search, error) {
	var search instancedb.Search
	if name := q.Get("state"); name != "" {
		search.State = new(flow.State(unless(name, "none")))
		if !slices.Contains(stateOrder, *search.State) {
			return search, flow.Invalidf("there is no state %q", name)
		}
	}
	if filter := taskFilterOf(q); filter != (taskFilter{}) {
		dags, taskIDs := filter.narrow(definitions)
		search.DAGIDs = collect(dags, func(d versiondb.Definition) int64 { return d.DAGID })
		byDAGAlone := filter == taskFilter{dag: filter.dag}
		if !byDAGAlone && len(taskIDs) <= maxSearchedIDs {
			search.TaskIDs = taskIDs
		}
	}
	if q.Get("from")+q.Get("to") == "" {
		return search, nil
	}
	zones, err := s.store.DAGs.Timezones(ctx)
	if err != nil {
		return search, err
	}
	search.Dates = map[string]timetable.Interval{}
	for _, name := range zones {
		location := newZone(name).location
		from, err := flow.ParseLocal(cmp.Or(q.Get("from"), "1970-01-01"), location)
		if err != nil {
			return search, err
		}
		to, err := flow.ParseLocal(cmp.Or(q.Get("to"), "9000-01-01"), location)
		if err != nil {
			return search, err
		}
		search.Dates[name] = timetable.Interval{Start: from.Start, End: to.End}
	}
	return search, nil
}

// readPage reads until it has a page of instances that the filter takes. It sets the page's link to the next.
func (s *searchPages) readPage(ctx context.Context, page *instancesPage, search instancedb.Search) ([]instancedb.Listed, error) {
	filter := taskFilterOf(page.Query)
	offset := page.Query.number("skip", 0)
	size := rowsPerPage + 1 // The extra row tells whether there is a next page.
	more := true
	var found []instancedb.Listed
	for reads := 0; more && len(found) < rowsPerPage && reads < maxSearchReads; reads++ {
		batch, err := s.store.Instances.Search(ctx, search, paging.Page{Limit: size, Offset: offset})
		if err != nil {
			return nil, err
		}
		more = len(batch) == size
		size = searchBatch
		for _, instance := range batch {
			if len(found) == rowsPerPage {
				more = true
				break
			}
			offset++
			task := cmp.Or(instance.Task, &flow.Node{Task: &flow.Task{}})
			if filter.takes(instance.TaskID, task.Owner, task.Queue) {
				found = append(found, instance)
			}
		}
	}
	if more {
		page.Next = page.Query.Link("skip", strconv.Itoa(offset))
	}
	return found, nil
}

func (s *searchPages) findInstances(ctx context.Context, page *instancesPage, definitions []versiondb.Definition) error {
	search, err := s.instanceSearch(ctx, page.Query, definitions)
	if err != nil {
		return err
	}
	found, err := s.readPage(ctx, page, search)
	if err != nil {
		return err
	}
	details, err := readDetails(ctx, s.store.Attempts, found)
	if err != nil {
		return err
	}
	versions, err := s.store.Versions.ByID(ctx, collect(found, func(i instancedb.Listed) int64 { return i.Run.VersionID }))
	if err != nil {
		return err
	}
	for i, instance := range found {
		run := instance.Run
		version := versions[run.VersionID]
		start, end := instance.Times()
		page.Rows = append(page.Rows, instanceRow{
			Listed: instance, Date: businessDate(version, run.LogicalDate, run.RunAfter), Detail: details[i],
			Zone: zoneOf(version), Start: start, End: end, Operates: operates(ctx, run.Owners...),
		})
	}
	return nil
}

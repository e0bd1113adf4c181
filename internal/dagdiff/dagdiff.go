// Package dagdiff says what changes when one evaluation of a DAG folder replaces another. It does no I/O.
package dagdiff

import (
	"maps"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/mask"
)

// Folder is one evaluation.
type Folder struct {
	// Root is where the files lay. A definition that mentions it has not changed by lying elsewhere.
	Root string
	// Versions are compiled, and keyed by DAG id.
	Versions map[string]*flow.Version
	// Failed says whether a file did not load, so that its DAGs are unknown.
	Failed func(file string) bool
}

// Changes lists DAGs by id.
type Changes struct {
	Added   []Added   `json:"added"`
	Removed []Removed `json:"removed"`
	Changed []Changed `json:"changed"`
	// Kept are DAGs whose file no longer loads, which leaves their last good version live.
	Kept []Removed `json:"kept"`
}

// Added is a new DAG.
type Added struct {
	ID       string `json:"dag_id"`
	File     string `json:"relative_fileloc"`
	Schedule string `json:"timetable_summary"`
	Tasks    int    `json:"task_count"`
	// FailedBefore means that the file did not load before, so the DAG may be live already.
	FailedBefore bool `json:"file_failed_before"`
	CatchUp
}

// Removed is a DAG that the files no longer define.
type Removed struct {
	ID   string `json:"dag_id"`
	File string `json:"relative_fileloc"`
}

// Changed is a DAG that is in both evaluations, and differs.
type Changed struct {
	ID   string `json:"dag_id"`
	File string `json:"relative_fileloc"`
	// Schedule is nil unless it changed.
	Schedule     *Setting      `json:"schedule"`
	Settings     []Setting     `json:"settings"`
	TasksAdded   []string      `json:"tasks_added"`
	TasksRemoved []string      `json:"tasks_removed"`
	TasksChanged []ChangedTask `json:"tasks_changed"`
	EdgesAdded   []Edge        `json:"edges_added"`
	EdgesRemoved []Edge        `json:"edges_removed"`
	// CodeChanged covers what a definition does not show, such as a function's body or a template.
	CodeChanged bool `json:"code_changed"`
	CatchUp
}

// ChangedTask is a task whose settings differ.
type ChangedTask struct {
	ID       string    `json:"task_id"`
	Settings []Setting `json:"settings"`
}

// Edge is a dependency between two tasks.
type Edge struct {
	From string `json:"upstream"`
	To   string `json:"downstream"`
}

// Compare gives the changes from before to after, were they to go live now.
func Compare(before, after Folder, now time.Time) Changes {
	changes := Changes{Added: []Added{}, Removed: []Removed{}, Changed: []Changed{}, Kept: []Removed{}}
	for _, id := range slices.Sorted(maps.Keys(before.Versions)) {
		if after.Versions[id] != nil {
			continue
		}
		file := before.Versions[id].DAG.File
		if after.Failed(file) {
			changes.Kept = append(changes.Kept, Removed{id, file})
		} else {
			changes.Removed = append(changes.Removed, Removed{id, file})
		}
	}
	for _, id := range slices.Sorted(maps.Keys(after.Versions)) {
		was, is := before.Versions[id], after.Versions[id]
		if was == nil {
			changes.Added = append(changes.Added, Added{
				ID: id, File: is.DAG.File, Schedule: is.Timetable.Summary(), Tasks: len(is.DAG.Tasks),
				FailedBefore: before.Failed(is.DAG.File), CatchUp: dueRuns(is, nil, now),
			})
			continue
		}
		gap := is.EvaluatedAt.Sub(was.EvaluatedAt).Abs() + clockSlack
		masker := mask.Environment().With(slices.Concat(was.Secrets, is.Secrets)...)
		c := comparison{rootBefore: before.Root, rootAfter: after.Root, gap: gap, masker: masker}
		if changed := c.dag(was, is, now); changed.any() {
			changes.Changed = append(changes.Changed, changed)
		}
	}
	return changes
}

func (c Changed) any() bool {
	tasks := len(c.TasksAdded) + len(c.TasksRemoved) + len(c.TasksChanged)
	edges := len(c.EdgesAdded) + len(c.EdgesRemoved)
	return c.CodeChanged || c.Schedule != nil || len(c.Settings)+tasks+edges > 0
}

func (c comparison) dag(was, is *flow.Version, now time.Time) Changed {
	changed := Changed{
		ID:           is.DAG.ID,
		File:         is.DAG.File,
		Schedule:     c.schedule(was, is),
		Settings:     c.settings(was.DAG, is.DAG, "tasks", "schedule"),
		TasksAdded:   missing(taskIDs(is), taskIDs(was)),
		TasksRemoved: missing(taskIDs(was), taskIDs(is)),
		TasksChanged: c.tasks(was, is),
		EdgesAdded:   missing(edges(is), edges(was)),
		EdgesRemoved: missing(edges(was), edges(is)),
		CodeChanged:  was.Source != is.Source,
	}
	scheduleDiffers := len(c.settings(was.DAG.Schedule, is.DAG.Schedule)) > 0
	boundsDiffer := len(c.settings(was.DAG.Bounds(), is.DAG.Bounds())) > 0
	if scheduleDiffers || boundsDiffer {
		changed.CatchUp = dueRuns(is, lastDue(was, now), now)
	}
	return changed
}

// schedule gives the change of schedule, or nil.
func (c comparison) schedule(was, is *flow.Version) *Setting {
	differences := c.settings(was.DAG.Schedule, is.DAG.Schedule, "timezone")
	if len(differences) == 0 {
		return nil
	}
	before, after := was.Timetable.Summary(), is.Timetable.Summary()
	if before != after {
		return &Setting{Name: "schedule", Before: before, After: after}
	}
	// The summary leaves out what differs, so the first field that differs is shown.
	first := differences[0]
	first.Name = "schedule." + first.Name
	return &first
}

// tasks gives the tasks that are in both versions, and differ.
func (c comparison) tasks(was, is *flow.Version) []ChangedTask {
	changed := []ChangedTask{}
	earlier := map[string]flow.Task{}
	for _, task := range was.DAG.Tasks {
		earlier[task.ID] = task
	}
	for _, task := range is.DAG.Tasks {
		old, ok := earlier[task.ID]
		if !ok {
			continue
		}
		// Tasks inherit the DAG's dates, and one line about those is enough.
		if inherits(old.StartDate, was.DAG.StartDate) && inherits(task.StartDate, is.DAG.StartDate) {
			old.StartDate = task.StartDate
		}
		if inherits(old.EndDate, was.DAG.EndDate) && inherits(task.EndDate, is.DAG.EndDate) {
			old.EndDate = task.EndDate
		}
		if settings := c.settings(old, task, "downstream"); len(settings) > 0 {
			changed = append(changed, ChangedTask{task.ID, settings})
		}
	}
	return changed
}

func inherits(task, dag *time.Time) bool { return task == nil || dag != nil && task.Equal(*dag) }

func taskIDs(version *flow.Version) (ids []string) {
	for _, task := range version.DAG.Tasks {
		ids = append(ids, task.ID)
	}
	return ids
}

func edges(version *flow.Version) (all []Edge) {
	for _, task := range version.DAG.Tasks {
		for _, downstream := range task.Downstream {
			all = append(all, Edge{task.ID, downstream})
		}
	}
	return all
}

// missing gives the items that others lacks.
func missing[T comparable](items, others []T) []T {
	has := make(map[T]bool, len(others))
	for _, other := range others {
		has[other] = true
	}
	return slices.DeleteFunc(append([]T{}, items...), func(item T) bool { return has[item] })
}

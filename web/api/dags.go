package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/dagdb"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/timetable"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

type dagBody struct {
	ID                   string        `json:"dag_id"`
	Title                string        `json:"dag_display_name"`
	Paused               bool          `json:"is_paused"`
	Stale                bool          `json:"is_stale"`
	LoadedAt             *string       `json:"last_parsed_time"`
	LoadDuration         null          `json:"last_parse_duration"`
	ExpiredAt            null          `json:"last_expired"`
	BundleName           string        `json:"bundle_name"`
	BundleVersion        null          `json:"bundle_version"`
	RelativeFile         string        `json:"relative_fileloc"`
	File                 string        `json:"fileloc"`
	FileToken            string        `json:"file_token"`
	Description          *string       `json:"description"`
	Schedule             *string       `json:"timetable_summary"`
	ScheduleDescription  *string       `json:"timetable_description"`
	Tags                 []tagBody     `json:"tags"`
	Owners               []string      `json:"owners"`
	MaxActiveTasks       int           `json:"max_active_tasks"`
	MaxActiveRuns        int           `json:"max_active_runs"`
	MaxConsecutiveFailed int           `json:"max_consecutive_failed_dag_runs"`
	HasTaskLimits        bool          `json:"has_task_concurrency_limits"`
	Broken               bool          `json:"has_import_errors"`
	NextLogicalDate      *string       `json:"next_dagrun_logical_date"`
	NextIntervalStart    *string       `json:"next_dagrun_data_interval_start"`
	NextIntervalEnd      *string       `json:"next_dagrun_data_interval_end"`
	NextRunAfter         *string       `json:"next_dagrun_run_after"`
	Runtime              *flow.Runtime `json:"runtime"`
	schedule             timetable.Spec
}

type tagBody struct {
	Name     string `json:"name"`
	DAGID    string `json:"dag_id"`
	DAGTitle string `json:"dag_display_name"`
}

func (a *API) dagBody(ctx context.Context, dag *dagdb.Listed) (dagBody, error) {
	facts, err := a.factsOf(ctx, &dag.Row)
	return dagBody{
		ID: dag.Name, Title: dag.Title(), Paused: dag.Paused, Stale: dag.Removed, LoadedAt: stamp(&dag.LoadedAt),
		BundleName: bundleName, RelativeFile: dag.File, File: dag.File, FileToken: base64.RawURLEncoding.EncodeToString([]byte(dag.File)),
		Description: dag.Description, Schedule: orNull(dag.Schedule), ScheduleDescription: orNull(dag.Schedule),
		Tags:   convert(dag.Tags, func(tag *string) tagBody { return tagBody{*tag, dag.Name, dag.Title()} }),
		Owners: orEmpty(dag.Owners), MaxActiveTasks: dag.MaxActiveTasks, MaxActiveRuns: dag.MaxActiveRuns,
		Runtime: facts.runtime, schedule: facts.schedule, HasTaskLimits: facts.limited, Broken: dag.Broken, NextLogicalDate: stamp(dag.NextIntervalStart),
		NextIntervalStart: stamp(dag.NextIntervalStart), NextIntervalEnd: stamp(dag.NextIntervalEnd), NextRunAfter: stamp(dag.NextRunAfter),
	}, err
}

// definitionFacts are what a list needs of a version and its DAG's row lacks.
type definitionFacts struct {
	versionID int64
	limited   bool
	schedule  timetable.Spec
	runtime   *flow.Runtime
}

func (a *API) factsOf(ctx context.Context, dag *dagdb.Row) (definitionFacts, error) {
	if known, ok := a.facts.Load(dag.ID); ok && known.(definitionFacts).versionID == dag.VersionID {
		return known.(definitionFacts), nil
	}
	version, err := a.Store.Versions.Get(ctx, dag.VersionID)
	if errors.Is(err, sqldb.ErrUnreadable) {
		return definitionFacts{}, nil // one bad definition must not hide the other DAGs
	} else if err != nil {
		return definitionFacts{}, err
	}
	facts := definitionFacts{dag.VersionID, slices.ContainsFunc(version.Graph.Nodes, func(task *flow.Node) bool {
		return task.MaxActivePerDAG != nil || task.MaxActivePerRun != nil
	}), version.DAG.Schedule, new(version.DAG.LoadedBy())}
	a.facts.Store(dag.ID, facts)
	return facts, nil
}

func (a *API) chosenDAGs(c *call) ([]dagdb.Listed, int, error) {
	filter := dagdb.Filter{
		IDPattern: c.pattern("dag_id_pattern"), TitlePattern: c.pattern("dag_display_name_pattern"),
		Tags: c.texts("tags"), AllTags: slices.Contains(c.choices("tags_match_mode", "any", "all"), "all"), Owners: c.texts("owners"),
		Paused: c.flag("paused"), Broken: c.flag("has_import_errors"), IncludeStale: !valueOr(c.flag("exclude_stale"), true),
		LastRunState: cmp.Or(c.runStates("last_dag_run_state")...), LastRunStates: c.runStates("dag_run_state"),
		LastRunStarted: c.span("dag_run_start_date"), LastRunEnded: c.span("dag_run_end_date"),
		OnAssets: c.flag("has_asset_schedule"), AssetPattern: c.pattern("asset_dependency"), Favorite: c.flag("is_favorite"), User: c.user,
	}
	page := c.page()
	if c.otherBundle() || c.text("bundle_version") != "" || c.fault != nil { // a run has a bundle version, and a DAG none
		return nil, 0, c.fault
	}
	return a.Store.DAGs.List(c.ctx, filter, page)
}

func (c *call) otherBundle() bool { return cmp.Or(c.text("bundle_name"), bundleName) != bundleName }

func (a *API) dagCollection(c *call, dags []dagdb.Listed, total int) (_ any, err error) {
	bodies := make([]dagBody, len(dags))
	for i := range dags {
		bodies[i], err = a.dagBody(c.ctx, &dags[i])
		if err != nil {
			return nil, err
		}
	}
	return collection("dags", bodies, total), nil
}

func (a *API) listDAGs(c *call) (any, error) {
	dags, total, err := a.chosenDAGs(c)
	if err != nil {
		return nil, err
	}
	return a.dagCollection(c, dags, total)
}

// patchDAGs pauses or unpauses one page of a list.
func (a *API) patchDAGs(c *call) (any, error) {
	paused, err := c.pausedFlag()
	if err != nil {
		return nil, err
	}
	if c.text("dag_id_pattern") == "" { // a shell variable that was not set must not pause them all
		return nil, edge.BadField("query", "dag_id_pattern", "is required; ~ takes every DAG")
	}
	dags, total, err := a.chosenDAGs(c)
	if err == nil && len(dags) > 0 {
		err = a.Store.DAGs.SetAllPaused(c.ctx, dags, paused)
	}
	if err != nil {
		return nil, err
	}
	for i := range dags {
		dags[i].Paused = paused
	}
	return a.dagCollection(c, dags, total)
}

func (a *API) getDAG(c *call) (any, error) {
	dag, err := a.Store.DAGs.Listed(c.ctx, c.r.PathValue("dag"))
	if err != nil {
		return nil, err
	}
	return a.dagBody(c.ctx, dag)
}

func (c *call) pausedFlag() (bool, error) {
	var patch struct {
		Paused *bool `json:"is_paused"`
	}
	if err := c.decodePatch(&patch); err != nil || patch.Paused == nil {
		return false, cmp.Or(err, missingField("is_paused"))
	}
	return *patch.Paused, nil
}

func (a *API) patchDAG(c *call) (any, error) {
	paused, err := c.pausedFlag()
	if err == nil {
		err = a.Store.DAGs.SetPaused(c.ctx, c.r.PathValue("dag"), paused)
	}
	if err != nil {
		return nil, err
	}
	return a.getDAG(c)
}

// deleteDAG answers null, as Airflow does.
func (a *API) deleteDAG(c *call) (any, error) {
	return nil, a.Store.Retention.DeleteDAG(c.ctx, c.r.PathValue("dag"))
}

func (a *API) setFavorite(favorite bool) func(*call) (any, error) {
	return func(c *call) (any, error) {
		dag, err := a.Store.DAGs.Get(c.ctx, c.r.PathValue("dag"))
		if err != nil {
			return nil, err
		}
		return noContent{}, a.Store.DAGs.SetFavorite(c.ctx, c.user, dag, favorite)
	}
}

package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
)

type dagBody struct {
	ID                   string    `json:"dag_id"`
	Title                string    `json:"dag_display_name"`
	Paused               bool      `json:"is_paused"`
	Stale                bool      `json:"is_stale"`
	LoadedAt             *string   `json:"last_parsed_time"`
	LoadDuration         null      `json:"last_parse_duration"`
	ExpiredAt            null      `json:"last_expired"`
	BundleName           string    `json:"bundle_name"`
	BundleVersion        null      `json:"bundle_version"`
	RelativeFile         string    `json:"relative_fileloc"`
	File                 string    `json:"fileloc"`
	FileToken            string    `json:"file_token"`
	Description          *string   `json:"description"`
	Schedule             *string   `json:"timetable_summary"`
	ScheduleDescription  *string   `json:"timetable_description"`
	Tags                 []tagBody `json:"tags"`
	Owners               []string  `json:"owners"`
	MaxActiveTasks       int       `json:"max_active_tasks"`
	MaxActiveRuns        int       `json:"max_active_runs"`
	MaxConsecutiveFailed int       `json:"max_consecutive_failed_dag_runs"`
	HasTaskLimits        bool      `json:"has_task_concurrency_limits"`
	Broken               bool      `json:"has_import_errors"`
	NextLogicalDate      *string   `json:"next_dagrun_logical_date"`
	NextIntervalStart    *string   `json:"next_dagrun_data_interval_start"`
	NextIntervalEnd      *string   `json:"next_dagrun_data_interval_end"`
	NextRunAfter         *string   `json:"next_dagrun_run_after"`
}

type tagBody struct {
	Name     string `json:"name"`
	DAGID    string `json:"dag_id"`
	DAGTitle string `json:"dag_display_name"`
}

func (a *API) dagBody(ctx context.Context, dag *store.ListedDAG) (dagBody, error) {
	limited, err := a.hasTaskLimits(ctx, &dag.DAG)
	return dagBody{
		ID: dag.Name, Title: dag.Title(), Paused: dag.Paused, Stale: dag.Stale, LoadedAt: stamp(&dag.LoadedAt),
		BundleName: bundleName, RelativeFile: dag.File, File: dag.File, FileToken: base64.RawURLEncoding.EncodeToString([]byte(dag.File)),
		Description: dag.Description, Schedule: orNull(dag.Schedule), ScheduleDescription: orNull(dag.Schedule),
		Tags:   convert(dag.Tags, func(tag *string) tagBody { return tagBody{*tag, dag.Name, dag.Title()} }),
		Owners: orEmpty(dag.Owners), MaxActiveTasks: dag.MaxActiveTasks, MaxActiveRuns: dag.MaxActiveRuns,
		HasTaskLimits: limited, Broken: dag.Broken, NextLogicalDate: stamp(dag.NextIntervalStart),
		NextIntervalStart: stamp(dag.NextIntervalStart), NextIntervalEnd: stamp(dag.NextIntervalEnd), NextRunAfter: stamp(dag.NextRunAfter),
	}, err
}

type taskLimitFact struct {
	versionID int64
	limited   bool
}

func (a *API) hasTaskLimits(ctx context.Context, dag *store.DAG) (bool, error) {
	if known, ok := a.taskLimits.Load(dag.ID); ok && known.(taskLimitFact).versionID == dag.VersionID {
		return known.(taskLimitFact).limited, nil
	}
	version, err := a.Store.Version(ctx, dag.VersionID)
	if errors.Is(err, store.ErrUnreadable) {
		return false, nil // one bad definition must not hide the other DAGs
	} else if err != nil {
		return false, err
	}
	limited := slices.ContainsFunc(version.Graph.Nodes, func(task *flow.Node) bool {
		return task.MaxActivePerDAG != nil || task.MaxActivePerRun != nil
	})
	a.taskLimits.Store(dag.ID, taskLimitFact{dag.VersionID, limited})
	return limited, nil
}

func (a *API) listDAGs(c *call) (any, error) {
	c.lacks("bundle_name", "bundle_version", "has_asset_schedule", "asset_dependency", "is_favorite",
		"dag_run_start_date", "dag_run_end_date", "dag_run_state")
	filter := store.DAGFilter{
		IDPattern: c.pattern("dag_id_pattern"), TitlePattern: c.pattern("dag_display_name_pattern"),
		Tags: c.texts("tags"), AllTags: slices.Contains(c.choices("tags_match_mode", "any", "all"), "all"), Owners: c.texts("owners"),
		Paused: c.flag("paused"), Broken: c.flag("has_import_errors"), IncludeStale: !valueOr(c.flag("exclude_stale"), true),
		LastRunState: flow.State(cmp.Or(c.choices("last_dag_run_state", runStates...)...)),
	}
	page := c.page()
	if c.fault != nil {
		return nil, c.fault
	}
	dags, total, err := a.Store.ListDAGs(c.ctx, filter, page)
	if err != nil {
		return nil, err
	}
	bodies := make([]dagBody, len(dags))
	for i := range dags {
		if bodies[i], err = a.dagBody(c.ctx, &dags[i]); err != nil {
			return nil, err
		}
	}
	return collection("dags", bodies, total), nil
}

func (a *API) getDAG(c *call) (any, error) {
	dag, err := a.Store.ListedDAG(c.ctx, c.r.PathValue("dag"))
	if err != nil {
		return nil, err
	}
	return a.dagBody(c.ctx, dag)
}

func (a *API) patchDAG(c *call) (any, error) {
	var patch struct {
		Paused *bool `json:"is_paused"`
	}
	if err := c.decodePatch(&patch); err != nil {
		return nil, err
	}
	if patch.Paused == nil {
		return nil, missingField("is_paused")
	}
	if err := a.Store.SetPaused(c.ctx, c.r.PathValue("dag"), *patch.Paused); err != nil {
		return nil, err
	}
	return a.getDAG(c)
}

// runsOfPath selects the runs that the path names, in which ~ is every DAG or every run.
func (a *API) runsOfPath(c *call) (store.RunFilter, error) {
	dagName, runName := unlessEvery(c.r.PathValue("dag")), unlessEvery(c.r.PathValue("run"))
	switch {
	case dagName == "":
		return store.RunFilter{Name: runName}, nil
	case runName == "":
		dag, err := a.Store.DAG(c.ctx, dagName)
		if err != nil {
			return store.RunFilter{}, err
		}
		return store.RunFilter{DAGID: dag.ID}, nil
	}
	run, err := a.run(c)
	if err != nil {
		return store.RunFilter{}, err
	}
	return store.RunFilter{DAGID: run.DAGID, Name: run.Name}, nil
}

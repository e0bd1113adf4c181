package airflow

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/imported"
)

// run is a DAG run as either API gives it.
type run struct {
	ID            string          `json:"dag_run_id"`
	Type          flow.RunType    `json:"run_type"`
	State         flow.State      `json:"state"`
	LogicalDate   *time.Time      `json:"logical_date"`
	ExecutionDate *time.Time      `json:"execution_date"`
	IntervalStart *time.Time      `json:"data_interval_start"`
	IntervalEnd   *time.Time      `json:"data_interval_end"`
	RunAfter      *time.Time      `json:"run_after"`
	StartedAt     *time.Time      `json:"start_date"`
	EndedAt       *time.Time      `json:"end_date"`
	Conf          json.RawMessage `json:"conf"`
	Note          string          `json:"note"`
	User          string          `json:"triggering_user_name"`
}

// imported gives the run in Medusa's terms. One that is unfinished counts as failed.
func (r *run) imported() imported.Run {
	out := imported.Run{
		Name: r.ID, Type: r.Type, State: r.State, LogicalDate: cmp.Or(r.LogicalDate, r.ExecutionDate),
		StartedAt: r.StartedAt, EndedAt: r.EndedAt, Note: r.Note, Instances: []imported.Instance{},
	}
	if r.IntervalStart != nil && r.IntervalEnd != nil {
		out.IntervalStart = r.IntervalStart
		out.IntervalEnd = r.IntervalEnd
	}
	due := out.IntervalEnd
	switch r.Type {
	case flow.RunScheduled, flow.RunBackfill:
		// Such a run keeps its type, and is due at the end of its interval.
	case "dataset_triggered", flow.RunAssetTriggered:
		out.Type = flow.RunAssetTriggered
		due = nil
	default:
		out.Type = flow.RunManual
		out.TriggeredBy = cmp.Or(r.User, "airflow")
		due = nil
	}
	out.RunAfter = *cmp.Or(r.RunAfter, due, out.LogicalDate, r.StartedAt, &time.Time{})
	if !r.State.Done() {
		out.State = flow.Failed
	}
	if len(r.Conf) > 0 && r.Conf[0] == '{' {
		out.Conf = r.Conf
	}
	return out
}

// instance is a task instance as either API gives it.
type instance struct {
	imported.Instance
	RunID string `json:"dag_run_id"`
	// MapIndex is nil in an Airflow that has no mapped tasks.
	MapIndex *int `json:"map_index"`
}

func (i instance) mapIndex() int {
	if i.MapIndex == nil {
		return flow.Unmapped
	}
	return *i.MapIndex
}

// addInstances fetches the task instances of some runs of a DAG.
func (s *Source) addInstances(ctx context.Context, dagID string, runs []imported.Run) error {
	byID := map[string]*imported.Run{}
	for i := range runs {
		byID[runs[i].Name] = &runs[i]
	}
	instances, err := s.batchOfInstances(ctx, dagID, runs)
	for _, each := range instances {
		each.Instance.MapIndex = each.mapIndex()
		if each.State != flow.None && !each.State.Done() {
			each.State = flow.Failed
		}
		if run := byID[each.RunID]; run != nil {
			run.Instances = append(run.Instances, each.Instance)
		}
	}
	return err
}

func (s *Source) batchOfInstances(ctx context.Context, dagID string, runs []imported.Run) ([]instance, error) {
	ids := remote.Names(runs, func(run imported.Run) string { return run.Name })
	if !s.noBatches.Load() {
		all, err := s.instancesAtOnce(ctx, dagID, ids)
		tooOld := s.major == 2 && client.Refused(err, http.StatusBadRequest)
		if !tooOld {
			return all, err
		}
		s.noBatches.Store(true)
	}
	return s.instancesRunByRun(ctx, dagID, ids)
}

// instanceQuery asks Airflow for a page of the task instances of several runs.
type instanceQuery struct {
	DAGIDs []string `json:"dag_ids"`
	RunIDs []string `json:"dag_run_ids"`
	Offset int      `json:"page_offset"`
	Limit  int      `json:"page_limit"`
	// OrderBy is only for Airflow 3.
	OrderBy string `json:"order_by,omitzero"`
}

func (s *Source) instancesAtOnce(ctx context.Context, dagID string, runIDs []string) ([]instance, error) {
	return wholeList(func(offset int, answer any) error {
		query := instanceQuery{DAGIDs: []string{dagID}, RunIDs: runIDs, Offset: offset, Limit: pageSize}
		if s.major > 2 {
			query.OrderBy = "id"
		}
		return s.call(ctx, http.MethodPost, "/dags/~/dagRuns/~/taskInstances/list", query, answer)
	})
}

func (s *Source) instancesRunByRun(ctx context.Context, dagID string, runIDs []string) ([]instance, error) {
	var all []instance
	for _, id := range runIDs {
		path := pathOf("dags", dagID, "dagRuns", id, "taskInstances")
		ofRun, err := wholeList(func(offset int, answer any) error {
			return s.call(ctx, http.MethodGet, fmt.Sprintf("%s?limit=%d&offset=%d", path, pageSize, offset), nil, answer)
		})
		if err != nil {
			return nil, err
		}
		for _, each := range ofRun {
			each.RunID = id
			all = append(all, each)
		}
	}
	return all, nil
}

// wholeList reads again until it has seen every instance, since Airflow 2 keeps no order from page to page.
func wholeList(fetch func(offset int, answer any) error) ([]instance, error) {
	type key struct {
		runID, taskID string
		mapIndex      int
	}
	var all []instance
	seen := map[key]bool{}
	for range tries {
		listed, total, err := pages[instance]("task_instances", fetch)
		if err != nil {
			return nil, err
		}
		for _, each := range listed {
			k := key{runID: each.RunID, taskID: each.TaskID, mapIndex: each.mapIndex()}
			if !seen[k] {
				seen[k] = true
				all = append(all, each)
			}
		}
		if len(all) >= total {
			return all, nil
		}
	}
	return nil, &client.Refusal{Detail: "Airflow's pages of task instances keep leaving some out; raise its [api] maximum_page_limit"}
}

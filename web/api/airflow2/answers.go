package airflow2

import (
	"cmp"
	"maps"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/timetable"
	"github.com/medusa-scheduler/medusa/web/api/dags"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
)

// object is an answer in Airflow 2's fields. No Go client reads these, so they have no structs in package rest.
type object = map[string]any

// stamp spells UTC as +00:00, which is all that Python could parse in Airflow 2's day.
func stamp(t *rest.Time) *string {
	if t == nil {
		return nil
	}
	return new(strings.TrimSuffix(t.String(), "Z") + "+00:00")
}

// executionDate stands in for a logical date, which Airflow 2 cannot be without.
func executionDate(logicalDate *rest.Time, runAfter rest.Time) *string {
	return stamp(cmp.Or(logicalDate, &runAfter))
}

func (h *Handler) listDAGs(c *route.Call) (object, error) {
	page, total, err := h.DAGs.DescribePage(c)
	return object{"dags": wire.List(page, dagObject), "total_entries": total}, err
}

func (h *Handler) getDAG(c *route.Call) (object, error) {
	described, err := h.DAGs.Describe(c)
	return dagObject(&described), err
}

func (h *Handler) patchDAG(c *route.Call) (object, error) {
	if _, err := h.DAGs.Patch(c, route.BodyOf[rest.DAGPatch](c)); err != nil {
		return nil, err
	}
	return h.getDAG(c)
}

func scheduleInterval(spec timetable.Spec) any {
	delta := spec.Delta
	switch {
	case len(spec.Crons) == 1:
		return object{"__type": "CronExpression", "value": spec.Crons[0]}
	case delta == nil:
		return nil
	case delta.Months == 0 && delta.Days == 0:
		return wire.TimeDelta(flow.Seconds(delta.Seconds))
	default:
		return object{"__type": "RelativeDelta", "months": delta.Months, "days": delta.Days, "seconds": int(delta.Seconds)}
	}
}

func dagObject(described *dags.Described) object {
	dag := &described.Body
	tags := wire.List(dag.Tags, func(tag *rest.Tag) object { return object{"name": tag.Name} })
	return object{
		"dag_id": dag.ID, "dag_display_name": dag.Title, "description": dag.Description, "owners": dag.Owners, "tags": tags,
		"is_paused": dag.Paused, "is_active": !dag.Removed, "has_import_errors": dag.Broken,
		"fileloc": dag.File, "file_token": dag.FileToken, "last_parsed_time": stamp(&dag.LoadedAt),
		"schedule_interval": scheduleInterval(described.Schedule), "timetable_description": dag.ScheduleDescription,
		"max_active_tasks": dag.MaxActiveTasks, "max_active_runs": dag.MaxActiveRuns,
		"max_consecutive_failed_dag_runs": dag.MaxConsecutiveFailed, "has_task_concurrency_limits": dag.HasTaskLimits,
		"next_dagrun": stamp(dag.NextLogicalDate), "next_dagrun_create_after": stamp(dag.NextRunAfter),
		"next_dagrun_data_interval_start": stamp(dag.NextIntervalStart), "next_dagrun_data_interval_end": stamp(dag.NextIntervalEnd),
		"is_subdag": false, "root_dag_id": nil, "default_view": "grid",
		"last_pickled": nil, "last_expired": nil, "scheduler_lock": nil, "pickle_id": nil,
	}
}

func (h *Handler) listRuns(c *route.Call) (object, error) {
	page, err := h.Runs.List(c)
	return object{"dag_runs": wire.List(page.Runs, runObject), "total_entries": page.Total}, err
}

func (h *Handler) getRun(c *route.Call) (object, error) {
	run, err := h.Runs.Get(c)
	return runObject(&run), err
}

func (h *Handler) triggerRun(c *route.Call) (object, error) {
	run, err := h.Runs.Trigger(c, route.BodyOf[rest.TriggerRequest](c))
	return runObject(&run), err
}

func (h *Handler) patchRun(c *route.Call) (object, error) {
	run, err := h.Runs.Patch(c, route.BodyOf[rest.RunPatch](c))
	return runObject(&run), err
}

func runObject(run *rest.Run) object {
	date := executionDate(run.LogicalDate, run.RunAfter)
	runType := run.Type
	if runType == flow.RunAssetTriggered {
		runType = "dataset_triggered"
	}
	return object{
		"dag_id": run.DAGID, "dag_run_id": run.ID, "logical_date": date, "execution_date": date, "state": run.State,
		"start_date": stamp(run.StartedAt), "end_date": stamp(run.EndedAt), "last_scheduling_decision": nil,
		"data_interval_start": stamp(run.IntervalStart), "data_interval_end": stamp(run.IntervalEnd),
		"run_type": runType, "external_trigger": run.Type == flow.RunManual, "conf": run.Conf, "note": run.Note,
	}
}

func (h *Handler) listInstances(c *route.Call) (object, error) {
	page, err := h.Instances.List(c)
	return object{"task_instances": wire.List(page.Instances, instanceObject), "total_entries": page.Total}, err
}

func (h *Handler) getInstance(c *route.Call) (object, error) {
	instance, err := h.Instances.Get(c)
	return instanceObject(&instance), err
}

func (h *Handler) clearInstances(c *route.Call) (object, error) {
	cleared, err := h.Changes.ClearInstances(c, route.BodyOf[rest.ClearRequest](c))
	return references(&cleared), err
}

func (h *Handler) clearRun(c *route.Call) (object, error) {
	result, err := h.Changes.ClearRun(c, route.BodyOf[rest.ClearOptions](c))
	if err != nil {
		return nil, err
	}
	if result.Run != nil {
		return runObject(result.Run), nil
	}
	return references(result.InstanceList), nil
}

// references is the answer to a clear, which only names its instances.
func references(cleared *rest.InstanceList) object {
	return object{"task_instances": wire.List(cleared.Instances, reference)}
}

func reference(i *rest.Instance) object {
	return object{"dag_id": i.DAGID, "dag_run_id": i.RunID, "task_id": i.TaskID, "execution_date": executionDate(i.LogicalDate, i.RunAfter)}
}

func instanceObject(i *rest.Instance) object {
	fields := reference(i)
	maps.Copy(fields, object{
		"task_display_name": i.TaskTitle, "map_index": i.MapIndex, "rendered_map_index": i.RenderedMapIndex, "state": i.State,
		"start_date": stamp(i.StartedAt), "end_date": stamp(i.EndedAt), "queued_when": stamp(i.QueuedAt), "duration": i.Duration,
		"try_number": i.TryNumber, "max_tries": i.MaxTries, "hostname": i.Hostname, "unixname": "", "pid": nil,
		"pool": i.Pool, "pool_slots": i.PoolSlots, "queue": i.Queue, "priority_weight": i.Priority, "operator": i.Operator,
		"executor": nil, "executor_config": i.ExecutorConfig, "sla_miss": nil, "trigger": nil, "triggerer_job": nil,
		"rendered_fields": i.RenderedFields, "note": i.Note,
	})
	return fields
}

// getXCom gives the value as text, unless it is asked not to.
func (h *Handler) getXCom(c *route.Call) (object, error) {
	c.Query.Set("stringify", cmp.Or(c.Text("stringify"), "true"))
	xcom, err := h.XComs.Get(c)
	return object{
		"key": xcom.Key, "value": xcom.Value, "timestamp": stamp(&xcom.PushedAt),
		"dag_id": xcom.DAGID, "task_id": xcom.TaskID, "map_index": xcom.MapIndex,
		"execution_date": executionDate(xcom.LogicalDate, xcom.RunAfter),
	}, err
}

package api

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/timetable"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// writeAirflow2Error answers with a problem document. Airflow 2 has 400 for a bad field.
func writeAirflow2Error(w http.ResponseWriter, refusal *edge.Error) {
	status := refusal.Status
	if status == http.StatusUnprocessableEntity {
		status = http.StatusBadRequest
	}
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Basic realm="Medusa"`)
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{ // nobody is left to tell
		"type": "about:blank", "title": http.StatusText(status), "status": status, "detail": refusal.Message,
	})
}

// offsetStamp spells UTC as +00:00, which is all that Python could parse in Airflow 2's day.
func offsetStamp(stamp *string) *string {
	if stamp == nil {
		return nil
	}
	return new(strings.TrimSuffix(*stamp, "Z") + "+00:00")
}

// airflow2Answer gives what a handler has answered in Airflow 2's fields. The rest have not changed.
func airflow2Answer(answer any) any {
	switch v := answer.(type) {
	case map[string]any:
		for name, field := range v {
			v[name] = airflow2Answer(field)
		}
	case []dagBody:
		return convert(v, airflow2DAG)
	case dagBody:
		return airflow2DAG(&v)
	case []runBody:
		return convert(v, airflow2Run)
	case runBody:
		return airflow2Run(&v)
	case []instanceBody:
		return convert(v, airflow2Instance)
	case instanceBody:
		return airflow2Instance(&v)
	case xcomValueBody:
		return map[string]any{
			"key": v.Key, "value": v.Value, "timestamp": offsetStamp(v.PushedAt), "dag_id": v.DAGID, "task_id": v.TaskID, "map_index": v.MapIndex,
			"execution_date": offsetStamp(cmp.Or(v.LogicalDate, v.RunAfter)),
		}
	}
	return answer
}

func airflow2Schedule(spec timetable.Spec) any {
	switch delta := spec.Delta; {
	case len(spec.Crons) == 1:
		return map[string]string{"__type": "CronExpression", "value": spec.Crons[0]}
	case delta == nil:
		return nil
	case delta.Months == 0 && delta.Days == 0:
		return newDeltaBody(new(flow.Seconds(delta.Seconds)))
	default:
		return map[string]any{"__type": "RelativeDelta", "months": delta.Months, "days": delta.Days, "seconds": int(delta.Seconds)}
	}
}

func airflow2DAG(d *dagBody) map[string]any {
	return map[string]any{
		"dag_id": d.ID, "dag_display_name": d.Title, "root_dag_id": nil, "is_paused": d.Paused, "is_active": !d.Stale, "is_subdag": false,
		"last_parsed_time": offsetStamp(d.LoadedAt), "last_pickled": nil, "last_expired": nil, "scheduler_lock": nil, "pickle_id": nil, "default_view": "grid",
		"fileloc": d.File, "file_token": d.FileToken, "owners": d.Owners, "description": d.Description,
		"schedule_interval": airflow2Schedule(d.schedule), "timetable_description": d.ScheduleDescription,
		"tags":             convert(d.Tags, func(tag *tagBody) map[string]string { return map[string]string{"name": tag.Name} }),
		"max_active_tasks": d.MaxActiveTasks, "max_active_runs": d.MaxActiveRuns, "max_consecutive_failed_dag_runs": d.MaxConsecutiveFailed,
		"has_task_concurrency_limits": d.HasTaskLimits, "has_import_errors": d.Broken,
		"next_dagrun": offsetStamp(d.NextLogicalDate), "next_dagrun_create_after": offsetStamp(d.NextRunAfter),
		"next_dagrun_data_interval_start": offsetStamp(d.NextIntervalStart), "next_dagrun_data_interval_end": offsetStamp(d.NextIntervalEnd),
	}
}

func airflow2Run(r *runBody) map[string]any {
	date := offsetStamp(cmp.Or(r.LogicalDate, r.RunAfter))
	kind := r.Type
	if kind == flow.RunAssetTriggered {
		kind = "dataset_triggered"
	}
	return map[string]any{
		"dag_id": r.DAGID, "dag_run_id": r.Name, "logical_date": date, "execution_date": date, "state": r.State, "run_type": kind,
		"start_date": offsetStamp(r.StartedAt), "end_date": offsetStamp(r.EndedAt), "last_scheduling_decision": nil,
		"data_interval_start": offsetStamp(r.IntervalStart), "data_interval_end": offsetStamp(r.IntervalEnd),
		"external_trigger": r.Type == flow.RunManual, "conf": r.Conf, "note": r.Note,
	}
}

func airflow2Reference(i *instanceBody) map[string]any {
	return map[string]any{"dag_id": i.DAGID, "dag_run_id": i.RunName, "task_id": i.TaskID, "execution_date": offsetStamp(cmp.Or(i.LogicalDate, i.RunAfter))}
}

func airflow2Instance(i *instanceBody) map[string]any {
	fields := airflow2Reference(i)
	maps.Copy(fields, map[string]any{
		"task_display_name": i.TaskTitle, "map_index": i.MapIndex, "rendered_map_index": i.RenderedMapIndex, "state": i.State,
		"start_date": offsetStamp(i.StartedAt), "end_date": offsetStamp(i.EndedAt), "queued_when": offsetStamp(i.QueuedAt), "duration": i.Duration,
		"try_number": i.TryNumber, "max_tries": i.MaxTries, "hostname": i.Hostname, "unixname": "", "pid": nil,
		"pool": i.Pool, "pool_slots": i.PoolSlots, "queue": i.Queue, "priority_weight": i.Priority, "operator": i.Operator,
		"executor": nil, "executor_config": i.ExecutorConfig, "sla_miss": nil, "trigger": nil, "triggerer_job": nil,
		"rendered_fields": i.RenderedFields, "note": i.Note,
	})
	return fields
}

// airflow2References is for a clear, which only names its instances.
func airflow2References(answer any) any {
	list, _ := answer.(map[string]any)
	if instances, ok := list["task_instances"].([]instanceBody); ok {
		return map[string]any{"task_instances": convert(instances, airflow2Reference)}
	}
	return airflow2Answer(answer)
}

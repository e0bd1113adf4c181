package plan

import (
	"cmp"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// callbackBeforeResult gives the event whose callbacks must end before an attempt's result counts. Airflow calls them in
// the task's own process, so a retry, a downstream task and the run's end all come after them. It keeps no such order
// for a task that was killed or lost.
func (w *World) callbackBeforeResult(a *attempt, ended *flow.Attempt) (event flow.Event, isDue bool) {
	i := a.instance
	if i.node == nil || !a.carriesInstance() {
		return "", false
	}
	if i.node.Streaming || w.isSilent(i) {
		return "", false
	}
	if ended.CalledBack || !ended.Cause.IsTasksOwn() {
		return "", false
	}
	event = eventSeenByTask(&i.Instance, ended)
	return event, slices.Contains(i.node.Callbacks, event)
}

// awaitCallback leaves an ended attempt unsettled, with its slots. The store gives the attempt's result to the World
// again when the callback has ended.
func (w *World) awaitCallback(a *attempt, ended *flow.Attempt, event flow.Event) {
	w.stopWaiting(a)
	afterwards := a.instance.Instance
	afterwards.State = ended.Outcome
	if event == flow.OnRetry {
		afterwards.State = flow.UpForRetry
	}
	w.post(flow.PostedCallback{
		Admission: w.newCallback(a.instance.run, &afterwards, taskCallback(event, ended)),
		AwaitedBy: a.id,
		Wait:      reasons.CallbackUnfinished.With(event),
	})
}

func taskCallback(event flow.Event, ended *flow.Attempt) flow.Callback {
	callback := flow.Callback{Event: event, StartedAt: ended.StartedAt, EndedAt: ended.EndedAt}
	if event != flow.OnSuccess {
		callback.Exception = ended.Message.String()
	}
	return callback
}

// emitRunEffects calls the DAG's own callbacks for a run that has ended.
func (w *World) emitRunEffects(r *run) {
	event := eventOfState[r.State]
	if r.Kind() == flow.AdHocRun || !slices.Contains(r.version.DAG.Callbacks, event) {
		return
	}
	callback := flow.Callback{Event: event, OfDAG: true, Reason: "success", StartedAt: r.StartedAt, EndedAt: r.EndedAt}
	if r.Wait.Code == reasons.EndRunTimeout {
		callback.Reason = "timed_out"
	} else if event == flow.OnFailure {
		callback.Reason = "task_failure"
	}
	var last *instance
	r.eachInstance(func(i *instance) { last = i })
	if event == flow.OnFailure {
		last = cmp.Or(r.firstFailure, last)
	}
	if last != nil {
		w.callBack(last, callback)
	}
}

// callBack posts a callback that nothing waits for.
func (w *World) callBack(i *instance, callback flow.Callback) {
	w.post(flow.PostedCallback{Admission: w.newCallback(i.run, &i.Instance, callback)})
}

func (w *World) newCallback(r *run, instance *flow.Instance, callback flow.Callback) flow.Admission {
	admission := flow.NewCallback(r.version, &r.Run, instance, callback)
	admission.Spec.Context.BaseURL = w.BaseURL
	return admission
}

func (w *World) post(callback flow.PostedCallback) {
	w.out.Callbacks = append(w.out.Callbacks, callback)
}

package plan

import (
	"cmp"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

var eventOfState = map[flow.State]flow.Event{
	flow.Success: flow.OnSuccess, flow.Failed: flow.OnFailure, flow.UpForRetry: flow.OnRetry, flow.Skipped: flow.OnSkipped,
}

// announce decides the side effects of the state in which an attempt has left an instance.
func (w *World) announce(i *instance, ended *flow.Attempt) {
	event := eventOfState[i.State]
	if w.isSilent(i) {
		return
	}
	if event == flow.OnSuccess && i.run.Kind() == flow.HistoryRun {
		for _, update := range i.node.Updates(ended.Assets) {
			w.out.AssetEvents = append(w.out.AssetEvents, flow.Emission{AssetUpdate: update, RunID: i.RunID, InstanceID: i.ID})
		}
	}
	if ended.CalledBack && eventSeenByTask(&i.Instance, ended) == event {
		return
	}
	if slices.Contains(i.node.Callbacks, event) {
		callback := flow.Callback{Event: event, StartedAt: ended.StartedAt, EndedAt: ended.EndedAt}
		if event != flow.OnSuccess {
			callback.Exception = ended.Message
		}
		w.callBack(i, callback)
	}
	if alerts := i.node.Alerts; alerts != nil && (event == flow.OnFailure && alerts.OnFailure || event == flow.OnRetry && alerts.OnRetry) {
		w.mail(i, event, ended.Result)
	}
}

// isSilent reports whether an instance has no side effects, because somebody is watching it run ad hoc.
func (w *World) isSilent(i *instance) bool {
	return i.run.Kind() == flow.AdHocRun && !i.node.Streaming && !w.TaskTest
}

// eventSeenByTask gives the event that a task took its own ending for. It differs from the planner's only when
// a person has marked the instance meanwhile, or when a stream is restarted although it did not ask for a retry.
func eventSeenByTask(i *flow.Instance, ended *flow.Attempt) flow.Event {
	if ended.Outcome == flow.Failed && hasRetryLeft(i, ended.Blame) {
		return flow.OnRetry
	}
	return eventOfState[ended.Outcome]
}

// announceRun calls the DAG's own callbacks for a run that has ended.
func (w *World) announceRun(r *run) {
	event := eventOfState[r.State]
	if r.Kind() == flow.AdHocRun || !slices.Contains(r.version.DAG.Callbacks, event) {
		return
	}
	callback := flow.Callback{Event: event, OfDAG: true, Reason: "success", StartedAt: r.StartedAt, EndedAt: r.EndedAt}
	if r.Wait.Code == flow.EndRunTimeout {
		callback.Reason = "timed_out"
	} else if event == flow.OnFailure {
		callback.Reason = "task_failure"
	}
	var last *instance
	r.eachInstance(func(i *instance) { last = i })
	if event == flow.OnFailure {
		last = cmp.Or(r.failure, last)
	}
	if last != nil {
		w.callBack(last, callback)
	}
}

func (w *World) callBack(i *instance, callback flow.Callback) {
	admission := flow.NewCallback(i.run.version, &i.run.Run, &i.Instance, callback)
	admission.Spec.Context.BaseURL = w.BaseURL
	w.out.Callbacks = append(w.out.Callbacks, admission)
}

func (w *World) mail(i *instance, event flow.Event, result flow.Result) {
	alert := taskMail{Event: event, DAGID: i.run.version.DAG.ID, Run: &i.run.Run, Instance: &i.Instance, Result: result, BaseURL: w.BaseURL}
	w.out.Mails = append(w.out.Mails, alert.Mail(i.node.Alerts.To))
}

// trouble notes what may call for an alert. Somebody is watching whatever is not real history.
func (w *World) trouble(kind flow.TroubleKind, r *run, taskID string) {
	if w.Alerting && r.Kind() == flow.HistoryRun {
		w.troubles.add(flow.Trouble{Kind: kind, RunID: r.ID, TaskID: taskID})
	}
}

package plan

import (
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

var eventOfState = map[flow.State]flow.Event{
	flow.Success: flow.OnSuccess, flow.Failed: flow.OnFailure, flow.UpForRetry: flow.OnRetry, flow.Skipped: flow.OnSkipped,
}

// emitEffects decides the side effects of the state in which an attempt has left an instance.
func (w *World) emitEffects(i *instance, ended *flow.Attempt) {
	event := eventOfState[i.State]
	if w.isSilent(i) {
		return
	}
	if event == flow.OnSuccess && i.run.Kind() == flow.HistoryRun {
		for _, update := range i.node.Updates(ended.Assets) {
			w.out.AssetEvents = append(w.out.AssetEvents, flow.Emission{AssetUpdate: update, RunID: i.RunID, InstanceID: i.ID})
		}
	}
	wasForeseen := eventSeenByTask(&i.Instance, ended) == event
	wasCalled := wasForeseen && ended.CalledBack
	if !wasCalled && slices.Contains(i.node.Callbacks, event) {
		w.callBack(i, taskCallback(event, ended))
	}
	wasMailed := wasForeseen && ended.Mailed
	if !wasMailed && wantsMail(i.node.Alerts, event) {
		w.mail(i, event, ended.Result)
	}
}

func wantsMail(alerts *flow.Alerts, event flow.Event) bool {
	switch event {
	case flow.OnFailure:
		return alerts != nil && alerts.OnFailure
	case flow.OnRetry:
		return alerts != nil && alerts.OnRetry
	default:
		return false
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

func (w *World) mail(i *instance, event flow.Event, result flow.Result) {
	mail := taskMail{Event: event, DAGID: i.run.version.DAG.ID, Run: &i.run.Run, Instance: &i.Instance, Result: result, BaseURL: w.BaseURL}
	w.out.Mails = append(w.out.Mails, mail.Mail(i.node.Alerts.To))
}

// noteTrouble records what may call for an alert. A run outside real history calls for none, because the person
// who asked for it is watching.
func (w *World) noteTrouble(kind flow.TroubleKind, r *run, taskID string) {
	if w.Alerting && r.Kind() == flow.HistoryRun {
		w.troubles.add(flow.Trouble{Kind: kind, RunID: r.ID, TaskID: taskID})
	}
}

package plan

import (
	"cmp"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// chain is all that stands between an instance and an attempt: gates that look at the instance, then limits
// that it shares with others.
type chain struct {
	gates []gate
	// limits are those of a task that runs, of a sensor that pokes, and of a task that only waits.
	limits, sensorLimits, waitLimits []*limit
}

var (
	taskLimits = []*limit{taskInRunLimit, taskInDAGLimit}
	slotLimits = []*limit{poolLimit, queueLimit}
	allLimits  = slices.Concat(taskLimits, []*limit{tasksInRunLimit, tasksInDAGLimit}, slotLimits)

	// historyChain admits scheduled and manual runs.
	historyChain = newChain(allLimits, taskLimits,
		notPaused, notHeld, retryIsDue, oldAttemptEnded, ownPast, notBranchedAway, upstreamRule, setupsSucceeded, otherDAGs, sourcesAreDone)
	// backfillChain looks for an instance's past and its other parents within the run's scope.
	backfillChain = newChain(allLimits, taskLimits,
		notPaused, backfillGoesOn, notHeld, retryIsDue, oldAttemptEnded, ownPast, notBranchedAway, upstreamRule, setupsSucceeded, otherDAGs, sourcesAreDone)
	// adHocChain admits one task with no dependencies, or a stream.
	adHocChain = newChain(slotLimits, nil, retryIsDue, oldAttemptEnded)
)

func newChain(limits, waitLimits []*limit, gates ...gate) *chain {
	return &chain{gates, limits, append(slices.Clip(limits), sensorLimit), waitLimits}
}

func chainOf(r *run) *chain {
	switch {
	case r.Kind() == flow.AdHocRun:
		return adHocChain
	case r.backfill != nil:
		return backfillChain
	default:
		return historyChain
	}
}

type gate func(w *World, i *instance) verdict

// verdict is a gate's answer. The zero value lets the instance pass.
type verdict struct {
	reason flow.Reason
	// end is the state in which the instance ends without running.
	end flow.State
	// holds makes a wait final: no later gate may end the instance meanwhile.
	holds bool
}

func (v verdict) waits() bool { return v.reason.Code != "" }

// judge gives the first wait, unless a later gate shows that the instance will never run.
func (c *chain) judge(w *World, i *instance) verdict {
	var wait verdict
	for _, gate := range c.gates {
		v := gate(w, i)
		if v.end != flow.None || v.holds {
			return v
		}
		if !wait.waits() {
			wait = v
		}
	}
	return wait
}

func notPaused(_ *World, i *instance) verdict {
	if i.run.dag.Paused && !i.run.Kind().IsOneOff() {
		return verdict{reason: pausedReason, holds: true}
	}
	return verdict{}
}

func backfillPausedReason(r *run) flow.Reason {
	return flow.Reasonf(flow.WaitPaused, "backfill %d is paused", r.BackfillID)
}

func backfillGoesOn(_ *World, i *instance) verdict {
	if i.run.backfill.Paused {
		return verdict{reason: backfillPausedReason(i.run), holds: true}
	}
	return verdict{}
}

// notHeld applies a freeze in any scope, and a hold for a date to real history alone.
func notHeld(_ *World, i *instance) verdict {
	switch hold := i.run.dag.HoldOn(i.TaskID, &i.run.Run); {
	case hold == nil || i.Unselected:
		return verdict{}
	case hold.Skip:
		return verdict{end: flow.Skipped, reason: hold.Reason()}
	default:
		return verdict{reason: hold.Reason()}
	}
}

func retryIsDue(w *World, i *instance) verdict {
	if i.RetryAt == nil || !i.RetryAt.After(w.now) {
		return verdict{}
	}
	w.timers.set(i, *i.RetryAt)
	if i.State == flow.UpForReschedule {
		return verdict{reason: flow.Reasonf(flow.WaitPoke, "the sensor will poke again at %s", stamp(*i.RetryAt))}
	}
	return verdict{reason: flow.Reasonf(flow.WaitRetry, "it will be tried again at %s", stamp(*i.RetryAt))}
}

func oldAttemptEnded(_ *World, i *instance) verdict {
	if i.run.attempts[i.ID] == nil {
		return verdict{}
	}
	return verdict{reason: flow.Reason{Code: flow.WaitOldAttempt, Text: "its previous attempt has been told to stop and has not ended yet"}}
}

func notBranchedAway(_ *World, i *instance) verdict {
	// A mapped branch decides for its own index alone.
	branch := cmp.Or(i.run.branchedAway[instanceKey{i.TaskID, flow.Unmapped}], i.run.branchedAway[instanceKey{i.TaskID, i.MapIndex}])
	if branch == "" {
		return verdict{}
	}
	return verdict{end: flow.Skipped, reason: flow.Reasonf(flow.EndBranch, "%s did not choose it", branch)}
}

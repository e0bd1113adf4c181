package plan

import "github.com/medusa-scheduler/medusa/internal/flow"

// chain is all that stands between an instance and an attempt: gates that look at the instance, then limits
// that it shares with others.
type chain struct {
	gates  []gate
	limits []*limit
}

// historyChain admits scheduled and manual runs.
var historyChain = &chain{
	gates:  []gate{notPaused, retryIsDue, oldAttemptEnded, ownPast, notBranchedAway, upstreamRule},
	limits: []*limit{taskInRunLimit, taskInDAGLimit, tasksInRunLimit, tasksInDAGLimit, poolLimit, queueLimit},
}

func chainOf(*run) *chain { return historyChain }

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
	if i.run.dag.Paused {
		return verdict{reason: pausedReason, holds: true}
	}
	return verdict{}
}

func retryIsDue(w *World, i *instance) verdict {
	if i.RetryAt == nil || !i.RetryAt.After(w.now) {
		return verdict{}
	}
	w.timers.set(i, *i.RetryAt)
	return verdict{reason: flow.Reasonf(flow.WaitRetry, "it will be tried again at %s", stamp(*i.RetryAt))}
}

func oldAttemptEnded(_ *World, i *instance) verdict {
	if i.run.attempts[i.ID] == nil {
		return verdict{}
	}
	return verdict{reason: flow.Reason{Code: flow.WaitOldAttempt, Text: "its previous attempt has been told to stop and has not ended yet"}}
}

func notBranchedAway(_ *World, i *instance) verdict {
	branch, away := i.run.branchedAway[i.TaskID]
	if !away {
		return verdict{}
	}
	return verdict{end: flow.Skipped, reason: flow.Reasonf(flow.EndBranch, "%s did not choose it", branch)}
}

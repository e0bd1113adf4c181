// Package attempts says of an attempt what the API and the UI both show.
package attempts

import (
	"net/url"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// State gives an attempt's state in the words for a task instance.
func State(attempt *flow.Attempt) flow.State {
	switch {
	case attempt.State.Over():
		return attempt.Outcome
	case attempt.State == flow.AttemptRunning:
		return flow.Running
	case attempt.State == flow.AttemptWaiting:
		return flow.Deferred
	default:
		return flow.Queued
	}
}

// Worker gives the IP and port of the worker that last held an attempt, which outlast its registration.
func Worker(attempt *flow.Attempt) string {
	address, err := url.Parse(attempt.LogURL)
	if err != nil {
		return ""
	}
	return address.Host
}

// Last gives the latest of the attempts that match, or nil. They are sorted oldest first.
func Last(all []flow.Attempt, match func(*flow.Attempt) bool) *flow.Attempt {
	for i := len(all) - 1; i >= 0; i-- {
		if match(&all[i]) {
			return &all[i]
		}
	}
	return nil
}

package worker

import (
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
)

func TestAReportCountsOnlyWhenItDecidesTheOutcome(t *testing.T) {
	calledBack := flow.Sequel{CalledBack: true}
	succeeded, failed := flow.Report{State: flow.Success, Sequel: calledBack}, flow.Report{State: flow.Failed, Sequel: calledBack}
	clean, unclean := flow.Result{Outcome: flow.Success}, flow.Failure(flow.CauseExitCode, flow.BlameTask, i18n.Text{})
	for name, c := range map[string]struct {
		ending     flow.Result
		report     flow.Report
		cause      flow.Cause
		calledBack bool
	}{
		"success":             {clean, succeeded, "", true},
		"failure":             {unclean, failed, flow.CauseException, true},
		"timeout":             {unclean, flow.Report{State: flow.Failed, TimedOut: true}, flow.CauseTimedOut, false},
		"crash after success": {unclean, succeeded, flow.CauseExitCode, false},
		"stopped":             {flow.Failure(flow.CauseStopped, flow.BlameFinal, i18n.Text{}), failed, flow.CauseStopped, false},
		"lost":                {flow.Failure(flow.CauseLost, flow.BlameInterrupted, i18n.Text{}), failed, flow.CauseLost, false},
	} {
		if got := judgePython(c.ending, &c.report); got.Cause != c.cause || got.CalledBack != c.calledBack {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

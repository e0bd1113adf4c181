package alerting

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/alert"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/oncall"
	"github.com/medusa-scheduler/medusa/internal/oncall/why"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
	"github.com/medusa-scheduler/medusa/internal/store/troubledb"
)

const (
	troublesPerPass = 1000
	// tracesPerRun bounds the cost of a large DAG whose every task misses its SLA. The rest take the last cause found.
	tracesPerRun = 20
)

// symptom is a trouble in its place. One with no effectID is a run that is overdue.
type symptom struct {
	oncall.Place
	kind     flow.TroubleKind
	effectID int64

	// Tracing sets these, unless it has been mended meanwhile. The first that is set is its cause.
	root    *oncall.Root
	timeout *timeout
	waits   *why.Cause

	// endedRunID is the run of a task that has ended and that a late one still waits for, and result is how the root's lead ended.
	endedRunID int64
	result     *flow.Result
	// coveredBy is a cause of lateness that has a message of its own.
	coveredBy key
}

// timeout is a run that has passed its dagrun_timeout.
type timeout struct {
	flow.Run
	dagName string
}

func (s *symptom) late() bool { return s.effectID == 0 || s.kind == flow.SLAMissed }

// tellTroubles deals with the troubles that have had time to gather.
func (a *alerter) tellTroubles(ctx context.Context, withOverdue bool) error {
	troubles, err := a.Store.Outbox.DueTroubles(ctx, flow.Now().Add(-a.Routes.Gather), troublesPerPass)
	if err != nil {
		return err
	}
	symptoms, err := a.place(ctx, troubles)
	if err == nil && withOverdue {
		symptoms, err = a.addOverdue(ctx, symptoms)
	}
	if err == nil && len(symptoms) > 0 {
		err = a.trace(ctx, symptoms)
	}
	if err != nil {
		return err
	}
	var findings []*finding[*symptom]
	for _, s := range symptoms {
		if f := s.finding(); f != nil {
			findings = append(findings, f)
		}
	}
	telling := &termdb.AlertBatch{Postponed: map[int64]time.Time{}}
	tell(a, telling, findings, a.writeTrouble)
	for _, f := range findings {
		switch s := f.subject; {
		case f.putOff.IsZero():
		case s.effectID == 0:
			a.overdue[s.RunID] = f.putOff
		default:
			telling.Postponed[s.effectID] = f.putOff
			delete(troubles, s.effectID)
		}
	}
	telling.Done = slices.Collect(maps.Keys(troubles))
	return a.Term.PutAlerts(ctx, telling)
}

// place leaves out the troubles of runs that are gone.
func (a *alerter) place(ctx context.Context, troubles map[int64]flow.Trouble) (symptoms []*symptom, err error) {
	var runIDs, versionIDs []int64
	for _, trouble := range troubles {
		runIDs = append(runIDs, trouble.RunID)
	}
	briefs, err := a.Store.Troubles.RunBriefs(ctx, runIDs)
	if len(briefs) == 0 || err != nil {
		return nil, err
	}
	runs := map[int64]troubledb.RunBrief{}
	for _, run := range briefs {
		runs[run.RunID] = run
		versionIDs = append(versionIDs, run.VersionID)
	}
	versions, err := a.Store.Versions.ByID(ctx, versionIDs)
	for _, id := range slices.Sorted(maps.Keys(troubles)) {
		trouble := troubles[id]
		if run := runs[trouble.RunID]; versions[run.VersionID] != nil {
			place := oncall.Place{RunBrief: run, Version: versions[run.VersionID], TaskID: trouble.TaskID}
			symptoms = append(symptoms, &symptom{Place: place, kind: trouble.Kind, effectID: id})
		}
	}
	return symptoms, err
}

func (a *alerter) addOverdue(ctx context.Context, symptoms []*symptom) ([]*symptom, error) {
	late, err := oncall.LateRuns(ctx, a.Store)
	now, overdue := flow.Now(), map[int64]time.Time{}
	for _, run := range late {
		overdue[run.RunID] = a.overdue[run.RunID]
		if !overdue[run.RunID].After(now) {
			symptoms = append(symptoms, &symptom{Place: run})
			overdue[run.RunID] = now.Add(memory)
		}
	}
	a.overdue = overdue
	return symptoms, err
}

// trace finds the cause of each.
func (a *alerter) trace(ctx context.Context, symptoms []*symptom) error {
	var runIDs, attemptIDs []int64
	traced := map[int64][]*symptom{}
	for _, s := range symptoms {
		var err error
		if earlier := traced[s.RunID]; s.late() && len(earlier) == tracesPerRun {
			last := earlier[tracesPerRun-1]
			s.waits = last.waits
			s.timeout = last.timeout
			s.endedRunID = last.endedRunID
			s.coveredBy = last.coveredBy
		} else if s.late() {
			err = a.traceLateness(ctx, s)
			if s.waits != nil {
				traced[s.RunID] = append(earlier, s)
			}
		} else if s.kind == flow.RunTimedOut {
			err = a.traceTimeout(ctx, s)
		}
		// What has been deleted, or cannot be read, must not hold up the others.
		if err != nil && !errors.Is(err, flow.ErrNotFound) && !errors.Is(err, flow.ErrInvalid) && !errors.Is(err, sqldb.ErrUnreadable) {
			return err
		}
		runIDs = append(runIDs, s.RunID, s.endedRunID)
	}
	roots, err := oncall.FindRoots(ctx, a.Store, runIDs)
	if err != nil {
		return err
	}
	for _, s := range symptoms {
		switch {
		case s.kind == flow.TaskFailed:
			s.root = roots.Of(s.RunID, s.TaskID)
		case s.timeout != nil:
			s.root = roots.Above(s.timeout.ID)
		case s.endedRunID != 0:
			s.root = roots.Of(s.endedRunID, s.waits.TaskID)
		}
		if s.root != nil {
			attemptIDs = append(attemptIDs, s.root.Instances[0].AttemptID)
		}
	}
	results, err := a.Store.Attempts.Results(ctx, attemptIDs)
	for _, s := range symptoms {
		if s.root != nil {
			s.result = results[s.root.Instances[0].AttemptID]
		}
	}
	return err
}

// traceLateness follows `medusa why` to the end of its first branch.
func (a *alerter) traceLateness(ctx context.Context, s *symptom) error {
	cause, err := why.Explain(ctx, a.Store, why.Question{DAGID: s.DAGName, RunID: s.RunName, TaskID: s.TaskID})
	if err != nil {
		return err
	}
	for len(cause.Causes) > 0 {
		cause = cause.Causes[0]
	}
	if own := cause.DAGID == s.DAGName && cause.RunID == s.RunName; own && cause.State.Satisfies() {
		return nil
	}
	s.waits = cause
	code := reasons.Code(cause.Code)
	if code == reasons.WaitNoWorker || code == reasons.WaitWorkerLost {
		s.coveredBy = keyOf(alert.NoWorker, cause.Queue)
	}
	if !cause.State.Done() {
		return nil
	}
	run, err := a.Store.Runs.Listed(ctx, cause.DAGID, cause.RunID)
	if err != nil {
		return err
	}
	s.endedRunID = run.ID
	if run.Wait.Code == reasons.EndRunTimeout {
		s.timeout = &timeout{run.Run, cause.DAGID}
	}
	return nil
}

func (a *alerter) traceTimeout(ctx context.Context, s *symptom) error {
	run, err := a.Store.Runs.Listed(ctx, s.DAGName, s.RunName)
	if err == nil && run.Wait.Code == reasons.EndRunTimeout {
		s.timeout = &timeout{run.Run, s.DAGName}
	}
	return err
}

// finding gives nil for a symptom that is over.
func (s *symptom) finding() *finding[*symptom] {
	f := &finding[*symptom]{subject: s, kind: alert.Failure, audience: audienceOf(s.Place)}
	if s.late() {
		f.kind = alert.Late
	}
	switch root, waits := s.root, s.waits; {
	case root != nil:
		round := slices.MaxFunc(root.Instances, func(a, b troubledb.FailedInstance) int { return a.Round - b.Round }).Round
		f.cause = keyOf(alert.Failure, root.RunID, root.TaskID, round)
		f.series = keyOf(alert.Failure, root.DAGName, root.TaskID)
	case s.timeout != nil:
		f.cause = keyOf(alert.Failure, s.timeout.ID, s.timeout.Revision)
		f.series = keyOf(alert.Failure, s.timeout.dagName)
	case waits != nil:
		f.cause = keyOf(alert.Late, waits.DAGID, waits.RunID, waits.Date)
		f.series = keyOf(alert.Late, waits.DAGID)
		f.coveredBy = s.coveredBy
	default:
		return nil
	}
	return f
}

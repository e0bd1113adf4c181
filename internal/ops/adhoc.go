package ops

import (
	"context"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store/dagdb"
	"github.com/medusa-scheduler/medusa/internal/store/editdb"
)

// RunAdHoc carries out edits.RunAdHoc.
func (o *Ops) RunAdHoc(ctx context.Context, dagName, taskID string, trigger flow.Trigger) (*flow.Run, error) {
	return o.addRun(ctx, dagName, func(_ *editdb.Reader, dag edits.Target, now time.Time) (edits.AddRun, error) {
		return edits.RunAdHoc(dag, taskID, trigger, now)
	})
}

// StartStream carries out edits.StartStream.
func (o *Ops) StartStream(ctx context.Context, dagName, taskID string, trigger flow.Trigger) (*flow.Run, error) {
	return o.addRun(ctx, dagName, func(source *editdb.Reader, dag edits.Target, now time.Time) (edits.AddRun, error) {
		other, err := source.BusyRunOfTask(dag.ID, taskID)
		if err != nil {
			return edits.AddRun{}, err
		}
		return edits.StartStream(dag, taskID, trigger, other, now)
	})
}

// StopStream ends a streaming task's run, and gives the run as it was.
func (o *Ops) StopStream(ctx context.Context, dag *dagdb.Row, taskID, by string) (run *flow.Run, err error) {
	_, err = o.do(ctx, false, func(source *editdb.Reader, now time.Time) (edits.Outcome, error) {
		run, err = source.RunningStream(dag.ID, taskID)
		if err != nil {
			return edits.Outcome{}, err
		}
		if run == nil {
			return edits.Outcome{}, flow.NotFoundf("no stream %s of DAG %s is running", taskID, dag.Name)
		}
		return edits.StopStream(source, now, run.ID, by)
	})
	return run, err
}

// RunAdHocOn is RunAdHoc for the period that edits.PeriodFor gives for a date, in place of the trigger's own dates.
func (o *Ops) RunAdHocOn(ctx context.Context, dagName, taskID, date string, trigger flow.Trigger) (*flow.Run, error) {
	dag, err := o.store.Snapshots.DAG(ctx, dagName)
	if err != nil {
		return nil, err
	}
	period, err := edits.PeriodFor(dag, date, flow.Now())
	if err != nil {
		return nil, err
	}
	trigger.LogicalDate = &period.Start
	trigger.IntervalStart = &period.Start
	trigger.IntervalEnd = &period.End
	return o.RunAdHoc(ctx, dagName, taskID, trigger)
}

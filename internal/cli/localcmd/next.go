package localcmd

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/flagset"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/internal/taskhost"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// scheduleReport is the result of `dags next-execution`.
type scheduleReport struct {
	DAGID string         `json:"dag_id"`
	Runs  []scheduledRun `json:"runs"`
}

type scheduledRun struct {
	LogicalDate   time.Time `json:"logical_date"`
	IntervalStart time.Time `json:"data_interval_start"`
	IntervalEnd   time.Time `json:"data_interval_end"`
	RunAfter      time.Time `json:"run_after"`
}

func (f *family) nextExecutionCommand() *cobra.Command {
	var folder flagset.Folder
	var after cmdline.Time
	limit := cmdline.Count(1)
	cmd := &cobra.Command{
		Use:     "next-execution DAG_ID",
		Short:   "List a DAG's scheduled runs (needs no server)",
		Long:    "List a DAG's scheduled runs from its start date, as if catch-up were on.",
		Example: "  medusa dags next-execution sales -n 5 --after 2024-03-01",
		Args:    cmdline.Arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.withFolder(cmd.Context(), &folder, args[0], func(loaded loadedFolder) error {
				periods, err := loaded.periods(cmd.Context(), after.At, int(limit))
				if err != nil {
					return err
				}
				var runs []scheduledRun
				for _, period := range periods {
					runs = append(runs, scheduledRun{
						LogicalDate: period.Start, IntervalStart: period.Start, IntervalEnd: period.End, RunAfter: period.RunAfter,
					})
				}
				if f.out.WantsData() {
					return f.out.PrintData(scheduleReport{DAGID: args[0], Runs: console.OrEmpty(runs)})
				}
				return f.printScheduledRuns(loaded.version, runs)
			})
		},
	}
	folder.Add(cmd.Flags())
	cmd.Flags().VarP(&limit, "num-executions", "n", "how many runs to list")
	cmd.Flags().Var(&after, "after", "leave out the runs that are due by this time; it also stands in for a missing start date")
	return cmd
}

func (l loadedFolder) periods(ctx context.Context, after *time.Time, limit int) ([]timetable.Period, error) {
	if l.version.DAG.Schedule.Kind != timetable.KindCustom {
		return builtInPeriods(l.version, after, limit), nil
	}
	const firstBatch = 30
	const largestBatch = 1000
	question := timetable.Question{Count: limit, Bounds: l.version.DAG.Bounds()}
	question.Bounds.Start = cmp.Or(question.Bounds.Start, after, new(flow.Now()))
	question.Bounds.Catchup = true
	if after != nil {
		// A custom timetable cannot skip ahead, so its periods are read from the start, in growing batches.
		question.Count = firstBatch
	}
	var periods []timetable.Period
	for {
		answer, err := l.askTimetable(ctx, question)
		if err != nil {
			return nil, err
		}
		for _, period := range answer.Periods {
			question.Last = &period.Interval
			if after == nil || period.RunAfter.After(*after) {
				periods = append(periods, period)
			}
		}
		if len(periods) >= limit || len(answer.Periods) < question.Count {
			return periods[:min(len(periods), limit)], nil
		}
		question.Count = min(2*question.Count, largestBatch)
	}
}

func (l loadedFolder) askTimetable(ctx context.Context, question timetable.Question) (*timetable.Answer, error) {
	answer, err := l.interpreter.AskTimetable(ctx, python.TimetableRequest{
		Folder: l.Snapshot.Root, Version: l.version, Question: question, Settings: taskhost.Settings{}, Limits: l.limits,
	})

	if err != nil {
		return nil, fmt.Errorf("the timetable of %s: %w", l.version.DAG.ID, err)
	}
	if fault := answer.Fault(question); fault != "" {
		return nil, fmt.Errorf("the timetable of %s: %s", l.version.DAG.ID, fault)
	}
	return answer, nil
}

func builtInPeriods(version *flow.Version, after *time.Time, limit int) []timetable.Period {
	now := flow.Now()
	bounds := version.DAG.Bounds()
	bounds.Catchup = true
	var period timetable.Period
	var more bool
	if after == nil && bounds.Start != nil {
		period, more = version.Timetable.Next(nil, bounds, now)
	} else {
		period, more = version.Timetable.After(*cmp.Or(after, &now), bounds)
	}
	var periods []timetable.Period
	for more && len(periods) < limit {
		periods = append(periods, period)
		period, more = version.Timetable.Next(&period.Interval, bounds, now)
	}
	return periods
}

func (f *family) printScheduledRuns(version *flow.Version, runs []scheduledRun) error {
	zone, err := timetable.Location(version.DAG.Timezone)
	if err != nil {
		return err
	}
	var rows [][]any
	for _, run := range runs {
		ds := run.LogicalDate.Format(time.DateOnly)
		rows = append(rows, []any{run.RunAfter.In(zone), run.IntervalStart.In(zone), run.IntervalEnd.In(zone), ds})
	}
	f.out.Table("DUE|DATA FROM|DATA TO|DS", rows)
	if len(rows) == 0 {
		f.out.Printf("%s has no such runs. Its schedule is: %s.\n", version.DAG.ID, version.ScheduleSummary())
	}
	return nil
}

package localcmd

import (
	"context"
	"encoding/json"

	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/mask"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/internal/store"
)

type trialReport struct {
	DAGID     string          `json:"dag_id"`
	State     flow.State      `json:"state"`
	Instances []trialInstance `json:"task_instances"`
	runName   string
}

type trialInstance struct {
	TaskID    string                     `json:"task_id"`
	MapIndex  int                        `json:"map_index"`
	State     flow.State                 `json:"state"`
	TryNumber int                        `json:"try_number"`
	Reason    string                     `json:"reason,omitempty"`
	XCom      map[string]json.RawMessage `json:"xcom"`
}

func newTrialReport(ctx context.Context, s *store.Store, dagID string, run *flow.Run) (trialReport, error) {
	report := trialReport{DAGID: dagID, State: run.State, Instances: []trialInstance{}, runName: run.Name}
	instances, err := s.Instances.OfRun(ctx, run.ID)
	if err != nil {
		return report, err
	}
	for _, instance := range instances {
		row := trialInstance{
			TaskID: instance.TaskID, MapIndex: instance.MapIndex, State: instance.State, TryNumber: instance.TryNumber,
			Reason: instance.Wait.Text.String(), XCom: map[string]json.RawMessage{},
		}
		xcoms, err := s.XComs.Pull(ctx, run.ID, flow.XComQuery{TaskIDs: []string{instance.TaskID}, MapIndexes: []int{instance.MapIndex}})
		if err != nil {
			return report, err
		}
		for _, xcom := range xcoms {
			value := s.Secrets.Reveal(xcom.Value)
			row.XCom[xcom.Key] = mask.New(value.Known...).Values(python.PlainXCom(value.JSON))
		}
		if row.Reason == "" && instance.AttemptID != 0 {
			attempt, err := s.Attempts.Get(ctx, instance.AttemptID)
			if err != nil {
				return report, err
			}
			row.Reason = attempt.Message.String()
		}
		report.Instances = append(report.Instances, row)
	}
	return report, nil
}

// printTrial fails the command if the run has failed. The subject names what was tested.
func (f *family) printTrial(report trialReport, subject string) error {
	if !f.out.WantsData() {
		var rows [][]any
		for _, instance := range report.Instances {
			title := console.TaskTitle(instance.TaskID, instance.MapIndex)
			rows = append(rows, []any{title, instance.State, instance.TryNumber, instance.Reason})
		}
		f.out.Table("TASK|STATE|TRIES|WHY", rows)
	}
	if err := f.out.Report(report, "\n%s: %s", subject, report.State); err != nil {
		return err
	}
	if report.State == flow.Failed {
		return console.ErrReported
	}
	return nil
}

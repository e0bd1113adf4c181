package cli

import (
	"context"
	"encoding/json"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/internal/store"
)

type trialReport struct {
	DAGID     string          `json:"dag_id"`
	State     flow.State      `json:"state"`
	Instances []trialInstance `json:"task_instances"`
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
	report := trialReport{DAGID: dagID, State: run.State, Instances: []trialInstance{}}
	instances, err := s.Instances(ctx, run.ID)
	if err != nil {
		return report, err
	}
	for _, instance := range instances {
		row := trialInstance{instance.TaskID, instance.MapIndex, instance.State, instance.TryNumber, instance.Wait.Text, map[string]json.RawMessage{}}
		xcoms, err := s.XComs(ctx, run.ID, flow.XComQuery{TaskIDs: []string{instance.TaskID}, MapIndexes: []int{instance.MapIndex}})
		if err != nil {
			return report, err
		}
		for _, xcom := range xcoms {
			row.XCom[xcom.Key] = python.PlainXCom(xcom.Value)
		}
		if row.Reason == "" && instance.AttemptID != 0 {
			attempt, err := s.Attempt(ctx, instance.AttemptID)
			if err != nil {
				return report, err
			}
			row.Reason = attempt.Message
		}
		report.Instances = append(report.Instances, row)
	}
	return report, nil
}

func (t *trial) print(report trialReport, run *flow.Run) error {
	if t.wantsData() {
		if err := t.printData(report); err != nil {
			return err
		}
	} else {
		var rows [][]any
		for _, instance := range report.Instances {
			rows = append(rows, []any{(&flow.Instance{TaskID: instance.TaskID, MapIndex: instance.MapIndex}).Title(), instance.State, instance.TryNumber, instance.Reason})
		}
		t.table("TASK|STATE|TRIES|WHY", rows)
		t.printf("\n%s %s: %s\n", report.DAGID, run.Name, run.State)
	}
	if len(report.Instances) == 0 {
		t.tell("No task ran: the DAG has none whose start and end dates cover %s.", cell(run.LogicalDate))
	}
	if report.State != flow.Success {
		return errReported
	}
	return nil
}

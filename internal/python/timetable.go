package python

import (
	"context"
	"encoding/json"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// TimetableQuestion is put to a DAG's custom timetable.
type TimetableQuestion struct {
	// Count periods at most are wanted, from after Last. The first one is asked for within Bounds, and the
	// others with catch-up on, each after the one before.
	Count  int                 `json:"count"`
	Last   *timetable.Interval `json:"last"`
	Bounds timetable.Bounds    `json:"bounds"`
	// Manual are the times at which runs were triggered, whose data intervals are wanted.
	Manual []time.Time `json:"manual"`
}

// TimetableAnswer has fewer Periods than were asked for when the schedule ends.
type TimetableAnswer struct {
	Periods []timetable.Period   `json:"periods"`
	Manual  []timetable.Interval `json:"manual"`
}

// TimetableRequest asks the timetable of a version, whose pinned code is in Folder.
type TimetableRequest struct {
	Folder   string
	Version  *flow.Version
	Question TimetableQuestion
	Settings Settings
	Limits   Limits
}

// AskTimetable calls a custom timetable. A fault of the file or of the timetable is a *UserError.
func (in *Interpreter) AskTimetable(ctx context.Context, ask TimetableRequest) (*TimetableAnswer, error) {
	dag := ask.Version.DAG
	talk := &conversation{
		request: request{Op: "timetable", Folder: ask.Folder, File: dag.File, Timetable: &ask.Question, Context: &flow.TaskContext{
			File: dag.File, AirflowVersion: dag.AirflowVersion, DAGID: dag.ID, Loading: dag.Loading, LoadVariables: ask.Version.Variables,
		}},
		answer: func(ctx context.Context, method string, params json.RawMessage) (any, error) {
			return callSettings(ctx, ask.Settings, method, params)
		},
	}
	answer := &TimetableAnswer{}
	problem, err := in.evaluate(ctx, talk, ask.Limits, answer)
	if problem != nil {
		return nil, &UserError{*problem}
	}
	return answer, err
}

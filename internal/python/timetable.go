package python

import (
	"context"
	"encoding/json"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// TimetableRequest asks the timetable of a version, whose pinned code is in Folder.
type TimetableRequest struct {
	Folder   string
	Version  *flow.Version
	Question timetable.Question
	Settings Settings
	Limits   Limits
}

// AskTimetable calls a custom timetable. A fault of the file or of the timetable is a *UserError.
func (in *Interpreter) AskTimetable(ctx context.Context, ask TimetableRequest) (*timetable.Answer, error) {
	dag := ask.Version.DAG
	task := &flow.TaskContext{
		File:           dag.File,
		AirflowVersion: dag.AirflowVersion,
		DAGID:          dag.ID,
		Loading:        dag.Loading,
		LoadVariables:  ask.Version.Variables,
	}
	conv := &conversation{
		request: request{Op: "timetable", Folder: ask.Folder, File: dag.File, Timetable: &ask.Question, Context: task},
		answer: func(ctx context.Context, method string, params json.RawMessage) (any, error) {
			return callSettings(ctx, ask.Settings, method, params)
		},
	}
	answer := &timetable.Answer{}
	problem, err := in.evaluate(ctx, conv, ask.Limits, answer)
	if problem != nil {
		return nil, &UserError{*problem}
	}
	return answer, err
}

package taskhost

import (
	"context"
	"encoding/json"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// Offline is the task API of a rendering with no database: nothing has run, and nothing can be stored.
type Offline struct {
	Settings
}

var errOffline = flow.Invalidf("nothing can be stored while templates are rendered without a server")

// PullXComs finds none.
func (Offline) PullXComs(context.Context, flow.XComQuery) ([]flow.XCom, error) { return nil, nil }

// PreviousSuccess finds none.
func (Offline) PreviousSuccess(context.Context) (*flow.PastRun, error) { return nil, nil }

// SetVariable is refused.
func (Offline) SetVariable(context.Context, string, string, string) error { return errOffline }

// DeleteVariable is refused.
func (Offline) DeleteVariable(context.Context, string) error { return errOffline }

// PushXCom is refused.
func (Offline) PushXCom(context.Context, string, json.RawMessage) error { return errOffline }

// Report is refused.
func (Offline) Report(context.Context, flow.Report) error { return errOffline }

package taskhost

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/approval"
	"github.com/medusa-scheduler/medusa/internal/flow/lookup"
	"github.com/medusa-scheduler/medusa/internal/mask"
)

// Offline is the task API of a rendering with no database: nothing has run, and nothing can be stored.
type Offline struct {
	Settings
}

var errOffline = flow.Invalidf("nothing can be stored while templates are rendered without a server")

// Masker knows only the environment's secrets.
func (Offline) Masker() *mask.Masker { return mask.Environment().With() }

// PullXComs finds none.
func (Offline) PullXComs(context.Context, flow.XComQuery) ([]flow.XCom, error) { return nil, nil }

// PreviousSuccess finds none.
func (Offline) PreviousSuccess(context.Context) (*flow.PastRun, error) { return nil, nil }

// PushXCom is refused.
func (Offline) PushXCom(context.Context, flow.Push) error { return errOffline }

// DeleteXCom is refused.
func (Offline) DeleteXCom(context.Context, string) error { return errOffline }

// DescribeAttempt drops the description.
func (Offline) DescribeAttempt(context.Context, flow.Description) error { return nil }

// FindRuns finds none.
func (Offline) FindRuns(context.Context, lookup.RunSearch) (lookup.FoundRuns, error) {
	return lookup.FoundRuns{Runs: []lookup.FoundRun{}}, nil
}

// FindInstances finds none.
func (Offline) FindInstances(context.Context, lookup.InstanceSearch) (lookup.FoundInstances, error) {
	return lookup.FoundInstances{Instances: []lookup.FoundInstance{}}, nil
}

// FindDAG finds none.
func (Offline) FindDAG(context.Context, string) (*lookup.FoundDAG, error) { return nil, nil }

// FindAssets finds none.
func (Offline) FindAssets(context.Context, flow.AssetQuery) ([]flow.Asset, error) { return nil, nil }

// RunStates finds no run.
func (Offline) RunStates(context.Context, flow.RunQuery) (*flow.RunStates, error) {
	return &flow.RunStates{Instances: []flow.InstanceState{}}, nil
}

// AssetEvents finds none.
func (Offline) AssetEvents(context.Context, flow.AssetEventQuery) ([]flow.AssetEvent, error) {
	return []flow.AssetEvent{}, nil
}

// TriggerRun is refused.
func (Offline) TriggerRun(context.Context, flow.Launch) (flow.Launched, error) {
	return flow.Launched{}, errOffline
}

// SendMail is refused.
func (Offline) SendMail(context.Context, flow.Mail) error { return errOffline }

// AskApproval is refused.
func (Offline) AskApproval(context.Context, approval.Request) error { return errOffline }

// ApprovalAnswer finds none.
func (Offline) ApprovalAnswer(context.Context) (*approval.Answer, error) { return nil, nil }

// TakeApprovalDefaults is refused.
func (Offline) TakeApprovalDefaults(context.Context, approval.Choice) (approval.Answer, error) {
	return approval.Answer{}, errOffline
}

// Report is refused.
func (Offline) Report(context.Context, flow.Report) error { return errOffline }

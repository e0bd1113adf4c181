package python

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/approval"
	"github.com/medusa-scheduler/medusa/internal/flow/lookup"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// callParams holds the parameters of every method that has no type of its own.
type callParams struct {
	Key         string `json:"key"`
	Text        string `json:"text"`
	Description string `json:"description"`
	Prefix      string `json:"prefix"`
	DAGID       string `json:"dag_id"`
}

// setting is a Variable or a Connection; Text is nil when there is none.
type setting struct {
	Text    *string  `json:"text"`
	Secrets []string `json:"secrets,omitempty"`
}

// Call carries out one call of a task, and gives the result to send back as JSON. An error that wraps
// flow.ErrInvalid is the caller's fault, and repeating the call will not mend it.
func Call(ctx context.Context, host Host, method string, params json.RawMessage) (any, error) {
	if slices.Contains(maskerCalls, method) {
		return callMasker(host.Masker(), method, params)
	}
	switch method {
	case "variable_keys":
		return withParams(params, func(p callParams) (any, error) { return asList(host.VariableKeys(ctx, p.Prefix)) })
	case "pull_xcoms":
		return withParams(params, func(query flow.XComQuery) (any, error) { return asList(host.PullXComs(ctx, query)) })
	case "count_xcoms":
		return withParams(params, func(query flow.XComQuery) (any, error) { return countXComs(ctx, host, query) })
	case "xcom_lengths":
		return withParams(params, func(query flow.XComQuery) (any, error) { return asList(xcomLengths(ctx, host, query)) })
	case "delete_xcom":
		return withParams(params, func(p callParams) (any, error) { return nil, host.DeleteXCom(ctx, p.Key) })
	case "push_xcom":
		return withParams(params, func(p flow.Push) (any, error) { return nil, pushXCom(ctx, host, p) })
	case "run_states":
		return withParams(params, func(query flow.RunQuery) (any, error) { return host.RunStates(ctx, query) })
	case "find_runs":
		return withParams(params, func(search lookup.RunSearch) (any, error) { return host.FindRuns(ctx, search) })
	case "find_instances":
		return withParams(params, func(search lookup.InstanceSearch) (any, error) { return host.FindInstances(ctx, search) })
	case "find_dag":
		return withParams(params, func(p callParams) (any, error) { return host.FindDAG(ctx, p.DAGID) })
	case "find_assets":
		return withParams(params, func(query flow.AssetQuery) (any, error) { return asList(host.FindAssets(ctx, query)) })
	case "trigger_run":
		return withParams(params, func(launch flow.Launch) (any, error) { return host.TriggerRun(ctx, launch) })
	case "asset_events":
		return withParams(params, func(query flow.AssetEventQuery) (any, error) { return host.AssetEvents(ctx, query) })
	case "send_mail":
		return withParams(params, func(mail flow.Mail) (any, error) { return nil, host.SendMail(ctx, mail) })
	case "ask_approval":
		return withParams(params, func(request approval.Request) (any, error) { return nil, host.AskApproval(ctx, request) })
	case "approval_answer":
		return host.ApprovalAnswer(ctx)
	case "take_approval_defaults":
		return withParams(params, func(choice approval.Choice) (any, error) { return host.TakeApprovalDefaults(ctx, choice) })
	case "previous_success":
		return host.PreviousSuccess(ctx)
	case "resumption":
		return host.Resumption(ctx)
	case "describe_attempt":
		return withParams(params, func(d flow.Description) (any, error) { return nil, host.DescribeAttempt(ctx, d) })
	case "report":
		return withParams(params, func(r flow.Report) (any, error) { return nil, report(ctx, host, r) })
	default:
		return callSettings(ctx, host, method, params)
	}
}

// callSettings carries out the calls that a file may make while it loads.
func callSettings(ctx context.Context, settings Settings, method string, params json.RawMessage) (any, error) {
	if settings == nil {
		settings = noSettings{}
	}
	switch method {
	case "variable":
		return withParams(params, func(p callParams) (any, error) { return readVariable(ctx, settings, p.Key) })
	case "connection":
		return withParams(params, func(p callParams) (any, error) { return asSetting(settings.Connection(ctx, p.Key)) })
	case "set_variable":
		return withParams(params, func(p callParams) (any, error) {
			return nil, settings.SetVariable(ctx, p.Key, p.Text, p.Description)
		})
	case "delete_variable":
		return withParams(params, func(p callParams) (any, error) { return nil, settings.DeleteVariable(ctx, p.Key) })
	case "next_run_after":
		return withParams(params, nextRunAfter)
	default:
		return nil, flow.Invalidf("the call %q is not available while a file loads; move it into a task", method)
	}
}

func readVariable(ctx context.Context, settings Settings, key string) (setting, error) {
	variable, err := asSetting(settings.Variable(ctx, key))
	if variable.Text == nil {
		return variable, err
	}
	variable.Secrets, err = settings.VariableSecrets(ctx, key)
	return variable, err
}

func asSetting(text string, found bool, err error) (setting, error) {
	if err != nil || !found {
		return setting{}, err
	}
	return setting{Text: &text}, nil
}

// noSettings has nothing and keeps nothing.
type noSettings struct{}

func (noSettings) Variable(context.Context, string) (string, bool, error)    { return "", false, nil }
func (noSettings) Connection(context.Context, string) (string, bool, error)  { return "", false, nil }
func (noSettings) VariableSecrets(context.Context, string) ([]string, error) { return nil, nil }
func (noSettings) SetVariable(context.Context, string, string, string) error { return nil }
func (noSettings) DeleteVariable(context.Context, string) error              { return nil }

func withParams[P any](params json.RawMessage, call func(P) (any, error)) (any, error) {
	var decoded P
	if err := json.Unmarshal(params, &decoded); err != nil {
		return nil, flow.Invalidf("the call's parameters are wrong: %v", err)
	}
	return call(decoded)
}

// asList makes an empty result [] in JSON, where it would be null.
func asList[T any](items []T, err error) (any, error) {
	if items == nil {
		items = []T{}
	}
	return items, err
}

func countXComs(ctx context.Context, host Host, query flow.XComQuery) (any, error) {
	query.WithoutValues = true
	xcoms, err := host.PullXComs(ctx, query)
	return map[string]int{"count": len(xcoms)}, err
}

func xcomLengths(ctx context.Context, host Host, query flow.XComQuery) ([]flow.XComLength, error) {
	query.WithoutValues = true
	xcoms, err := host.PullXComs(ctx, query)
	var lengths []flow.XComLength
	for _, xcom := range xcoms {
		if xcom.Length != nil {
			lengths = append(lengths, flow.XComLength{TaskID: xcom.TaskID, MapIndex: xcom.MapIndex, Length: *xcom.Length})
		}
	}
	return lengths, err
}

func pushXCom(ctx context.Context, host Host, p flow.Push) error {
	switch {
	case p.Key == "" || len(p.Value) == 0:
		return flow.Invalidf("an XCom needs a key and a value")
	case len(p.Value) > flow.MaxXComBytes:
		return flow.Invalidf("the XCom %q has %d bytes and the limit is %d; store the data elsewhere and push its address",
			p.Key, len(p.Value), flow.MaxXComBytes)
	}
	return host.PushXCom(ctx, p)
}

func report(ctx context.Context, host Host, r flow.Report) error {
	switch r.State {
	case flow.Success, flow.Skipped, flow.Failed, flow.UpForReschedule, flow.Deferred:
		return host.Report(ctx, r)
	default:
		return flow.Invalidf("a task cannot report the state %q", r.State)
	}
}

// scheduleQuery asks about the run that follows an interval.
type scheduleQuery struct {
	Schedule timetable.Spec     `json:"schedule"`
	Interval timetable.Interval `json:"interval"`
}

// nextRunAfter says when the following run is due, if there is one. Only Go can read a schedule.
func nextRunAfter(query scheduleQuery) (any, error) {
	table, err := timetable.New(query.Schedule)
	if err != nil {
		return nil, flow.Invalidf("%v", err)
	}
	if next, found := table.Next(&query.Interval, timetable.Bounds{Catchup: true}, time.Now()); found {
		return next.RunAfter, nil
	}
	return nil, nil
}

// isFinal matches the errors that the HTTP transport answers with a 4xx status.
func isFinal(err error) bool {
	return errors.Is(err, flow.ErrInvalid) || errors.Is(err, flow.ErrNotFound) || errors.Is(err, flow.ErrConflict)
}

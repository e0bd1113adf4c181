package python

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/approval"
	"github.com/medusa-scheduler/medusa/internal/flow/lookup"
	"github.com/medusa-scheduler/medusa/internal/mask"
)

// Host is the task API: what one attempt may ask and tell.
type Host interface {
	Settings
	// Masker hides what the attempt must not show. The task adds to it.
	Masker() *mask.Masker
	// VariableKeys gives the sorted keys that begin with a prefix.
	VariableKeys(ctx context.Context, prefix string) ([]string, error)
	// PullXComs gives the matches, the latest pushed first.
	PullXComs(ctx context.Context, query flow.XComQuery) ([]flow.XCom, error)
	PushXCom(ctx context.Context, push flow.Push) error
	DeleteXCom(ctx context.Context, key string) error
	FindRuns(ctx context.Context, search lookup.RunSearch) (lookup.FoundRuns, error)
	FindInstances(ctx context.Context, search lookup.InstanceSearch) (lookup.FoundInstances, error)
	// FindDAG gives nil for an unknown DAG.
	FindDAG(ctx context.Context, dagID string) (*lookup.FoundDAG, error)
	FindAssets(ctx context.Context, query flow.AssetQuery) ([]flow.Asset, error)
	RunStates(ctx context.Context, query flow.RunQuery) (*flow.RunStates, error)
	TriggerRun(ctx context.Context, launch flow.Launch) (flow.Launched, error)
	AssetEvents(ctx context.Context, query flow.AssetEventQuery) ([]flow.AssetEvent, error)
	SendMail(ctx context.Context, mail flow.Mail) error
	// AskApproval stores what the task asks of a person, for the attempt's try.
	AskApproval(ctx context.Context, request approval.Request) error
	// ApprovalAnswer gives nil while no person has answered the try's request.
	ApprovalAnswer(ctx context.Context) (*approval.Answer, error)
	// TakeApprovalDefaults answers the try's request because its timeout has passed.
	TakeApprovalDefaults(ctx context.Context, choice approval.Choice) (approval.Answer, error)
	// PreviousSuccess gives nil when no earlier run has succeeded.
	PreviousSuccess(ctx context.Context) (*flow.PastRun, error)
	// DescribeAttempt stores the parts that are given, and leaves the others as they are.
	DescribeAttempt(ctx context.Context, description flow.Description) error
	Resumption(ctx context.Context) (*flow.Resumption, error)
	Report(ctx context.Context, report flow.Report) error
}

// TaskRequest asks to render or to run one attempt.
type TaskRequest struct {
	// Folder is an absolute folder that holds the run's pinned code.
	Folder string
	// HoldFolder, if set, keeps Folder in place until release is called. A kept import outlives the request that began it.
	HoldFolder func() (release func())
	Context    flow.TaskContext
	Host       Host
	// ReadyAt is since when the attempt has waited, by this machine's clock. An import that began later may serve it. Zero means now.
	ReadyAt time.Time
	// ForPerson asks for a rendering even if it takes a secrets backend, which otherwise leaves it to the task's pod.
	ForPerson bool
	// Limits bound a render. A running task has none: its caller ends it.
	Limits Limits
	// Output takes what the task prints, on stdout and stderr alike; nil drops it.
	Output io.Writer
	// Lock, if set, stays open in the task's process and in all that it starts.
	Lock *os.File
	// Env is added to the environment of a running task.
	Env map[string]string
	// AfterCall, if set, is called before each of a running task's calls is answered. Its error becomes the answer.
	AfterCall func(context.Context) error
	// Supervision, if set, makes the process a supervisor, which runs the task in a child. Such a task has no Lock.
	Supervision *Supervision
}

// Supervision is what a supervisor in a warm pod needs. Package worker/supervisor has the rest.
type Supervision struct {
	Order json.RawMessage
	// Line is the supervisor's end of a socket.
	Line *os.File
	// IsShell is set if the Order has a script, and no Python is to run.
	IsShell bool
}

// Rendered holds a task's rendered templates.
type Rendered struct {
	// Description has the runtime, each of the operator's template fields, and its extra links.
	flow.Description
	// Kind is the task's, which for a mapped task only its arguments settle.
	Kind flow.TaskKind
	// Condition is set for a task of KindWait.
	Condition *flow.Condition
	// MapLabel is the rendered map_index_template.
	MapLabel string `json:"map_label"`
	// Command is set for shell and container tasks.
	Command *flow.Command
	// Secrets are those of the Host's Masker, with what the file and its templates have read.
	Secrets []string
}

// Render renders a task's templates. A fault of the file or of a template is a *UserError.
func (in *Interpreter) Render(ctx context.Context, task TaskRequest) (*Rendered, error) {
	conv := &conversation{
		request:    request{Op: "render", Folder: task.Folder, File: task.Context.File, Context: &task.Context, ForPerson: task.ForPerson},
		shares:     anyExtent,
		readyAt:    task.ReadyAt,
		holdFolder: task.HoldFolder,
		answer: func(ctx context.Context, method string, params json.RawMessage) (any, error) {
			return Call(ctx, task.Host, method, params)
		},
		output: task.Output,
		masker: task.Host.Masker(),
	}
	rendered := &Rendered{}
	problem, err := in.evaluate(ctx, conv, task.Limits, rendered)
	if err != nil {
		return nil, err
	}
	if problem != nil {
		return nil, &UserError{*problem}
	}
	rendered.Secrets = conv.secrets()
	return rendered, nil
}

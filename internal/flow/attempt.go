package flow

import (
	"encoding/json"
	"net/url"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/jsontext"
	"github.com/medusa-scheduler/medusa/internal/mask"

	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// AttemptState is how far an attempt has come. It only moves forward.
type AttemptState string

// The states of an attempt, in order.
const (
	AttemptPreparing AttemptState = "preparing" // its templates are being rendered
	AttemptWaiting   AttemptState = "waiting"   // the scheduler watches its Condition, and no worker takes it
	AttemptQueued    AttemptState = "queued"
	AttemptClaimed   AttemptState = "claimed" // a worker is starting it
	AttemptRunning   AttemptState = "running"
	AttemptEnded     AttemptState = "ended"   // it has a result
	AttemptSettled   AttemptState = "settled" // the scheduler has acted on the result
)

// Over reports whether the attempt has a result.
func (s AttemptState) Over() bool { return s == AttemptEnded || s == AttemptSettled }

// Attempt is one try at a task instance. Its row and id are never reused.
type Attempt struct {
	ID         int64
	InstanceID int64
	RunID      int64
	DeployID   int64
	// CommitHash is the deploy's. Only a listing for people reads it.
	CommitHash string `gorm:"->"`
	TryNumber  int
	State      AttemptState
	Queue      string
	Pool       string
	// PoolSlots is 0 for one that waits, and for a callback.
	PoolSlots int
	// Callback is set when it calls callbacks. InstanceID is then 0 for the DAG's own.
	Callback Event
	Role     Role
	// FirstID is set if the attempt goes on with a try that earlier attempts have begun. Their logs come before its own,
	// which begins at the offset LogStart.
	FirstID  int64
	LogStart int64
	// Pokes counts those that an attempt of RolePokes has rested after.
	Pokes int
	// WaitsFor is set once it is waiting, or its task has deferred.
	WaitsFor *Condition `gorm:"serializer:json"`
	// Runtime rendered or ran it. It is nil until a Python task has said which it is.
	Runtime *Runtime `gorm:"serializer:json"`

	// WorkerID is 0 while nobody holds the attempt. Each claim raises Lease, which every write checks.
	WorkerID int64
	Lease    int
	// Handle is the runner's own record of the Job or process, by which another worker finds it.
	Handle string
	// LogURL is where the worker serves the log until the attempt ends and the log is archived.
	LogURL   string
	LogBytes int64
	// StopReason is set once somebody wants the attempt ended.
	StopReason i18n.Text
	Wait       reasons.Reason `gorm:"embedded;embeddedPrefix:wait_"`

	QueuedAt  time.Time
	StartedAt *time.Time
	EndedAt   *time.Time
	Result    `gorm:"embedded"`
}

// Cause is what made an attempt fail.
type Cause string

// The causes of failure.
const (
	CauseExitCode      Cause = "exit_code"
	CauseException     Cause = "exception"
	CauseTemplate      Cause = "template"
	CauseOutOfMemory   Cause = "out_of_memory"
	CauseEvicted       Cause = "evicted"
	CauseTimedOut      Cause = "timed_out"
	CauseCouldNotStart Cause = "could_not_start"
	CauseLost          Cause = "lost"
	CauseExternal      Cause = "external" // what it waited for has failed, or cannot happen
	CauseStopped       Cause = "stopped"
)

// IsTasksOwn reports whether a task with this cause came to its end by itself. The cause is empty if it did not fail.
func (c Cause) IsTasksOwn() bool {
	return slices.Contains([]Cause{"", CauseExitCode, CauseException, CauseTemplate, CauseTimedOut, CauseExternal}, c)
}

// Blame says who is at fault for a failure, and so whether and how it is repeated.
type Blame string

// The kinds of blame.
const (
	BlameTask        Blame = ""            // spends a retry
	BlameFinal       Blame = "final"       // the task asked not to be retried
	BlameNotStarted  Blame = "not_started" // proven not to have started, for a reason that may pass
	BlameInterrupted Blame = "interrupted" // the platform ended it, or lost it
)

// Result is how an attempt ended.
type Result struct {
	// Outcome is Success, Skipped, Failed, UpForReschedule or Deferred. It is Scheduled when a trigger has ended.
	Outcome  State
	Cause    Cause
	Blame    Blame
	Message  i18n.Text
	ExitCode *int
	// LastLines is the end of a failed attempt's log.
	LastLines   string
	ImageDigest string
	Sequel      `gorm:"embedded"`
}

// Sequel is what an attempt leaves for the scheduler to act on.
type Sequel struct {
	// Skips are the tasks that a branch or a short circuit did not choose.
	Skips []string `json:"skip,omitempty" gorm:"serializer:json"`
	// PokeAgainIn is how long a sensor that is UpForReschedule rests.
	PokeAgainIn Seconds `json:"poke_again_in,omitempty"`
	// MapLabel is the rendered map_index_template.
	MapLabel string        `json:"map_label,omitempty"`
	Assets   []AssetUpdate `json:"assets,omitempty" gorm:"serializer:json"`
	// CalledBack is set once the task's callbacks for this ending have been called, by the task itself or after it.
	CalledBack bool `json:"called_back,omitempty"`
	// Mailed is set if the task has itself sent its mail for this ending.
	Mailed bool `json:"mailed,omitempty"`
}

// Failure gives a failed Result.
func Failure(cause Cause, blame Blame, message i18n.Text) Result {
	return Result{Outcome: Failed, Cause: cause, Blame: blame, Message: message}
}

// SpecFormat is the version of a stored Spec.
const SpecFormat = 1

// Spec is all that a worker needs to run an attempt. It is stored encrypted.
type Spec struct {
	Format  int         `json:"format"`
	Kind    TaskKind    `json:"kind"`
	Context TaskContext `json:"context"`
	Owner   string      `json:"owner"`
	// Command is nil for a Python task, which has an Image of its own at most.
	Command *Command `json:"command,omitempty"`
	Image   string   `json:"image,omitempty"`
	// Pod is the task's.
	Pod     json.RawMessage `json:"pod,omitempty"`
	Timeout *Seconds        `json:"timeout,omitempty"`
	// Condition is that of a task that waits, if the definition has it.
	Condition *Condition `json:"condition,omitempty"`
	// IsSensor is the task's. Reschedules is set if it leaves its process between pokes, which then need no Job.
	IsSensor    bool `json:"is_sensor,omitempty"`
	Reschedules bool `json:"reschedules,omitempty"`
	// FirstPokeAt is set for an attempt of RolePokes.
	FirstPokeAt *time.Time `json:"first_poke_at,omitempty"`
	// Streaming keeps only the end of the log.
	Streaming bool `json:"streaming,omitempty"`
	// Secrets are those that the attempt has been given so far. They are hidden in all that it leaves for people to see.
	Secrets []string `json:"secrets,omitempty"`
	// FieldsVersionID is set if the attempt's template fields are in that version's definition. The run's own
	// version would not do, since a clear of another task can change it.
	FieldsVersionID int64 `json:"fields_version_id,omitempty"`
	// ReadingKey and ConfKey name values that are stored once for all attempts. The store fills the Context and the
	// Secrets from them when it opens the spec.
	ReadingKey string `json:"reading_key,omitempty"`
	ConfKey    string `json:"conf_key,omitempty"`
}

// NewSpec gives the spec of an instance's latest try. A templated task's Command is still nil.
func NewSpec(version *Version, run *Run, instance *Instance) *Spec {
	task := version.Graph.Node(instance.TaskID)
	context := version.briefContext(run, instance)
	command := task.Command.filled(version, run)
	if command == nil && task.Condition == nil {
		context = version.TemplateContext(run, instance)
	}
	spec := &Spec{
		Format: SpecFormat, Kind: task.Kind, Context: context, Owner: task.Owner,
		Command: command, Image: task.Image, Pod: task.Pod, Timeout: task.ExecutionTimeout,
		Condition: task.Condition, Streaming: task.Streaming, IsSensor: task.IsSensor,
		Reschedules: task.Reschedules && !instance.Resumes,
	}
	spec.pinReading(version, run)
	for _, param := range version.DAG.Params {
		spec.Secrets = slices.Concat(spec.Secrets, mask.Distinct(param.Name, string(param.Default)), param.Passwords(param.Default))
	}
	if task.Fields != nil && !spec.NeedsRendering() {
		spec.FieldsVersionID = version.ID
		spec.Secrets = slices.Concat(spec.Secrets, SecretsInFields(task.Fields))
	}
	return spec
}

// pinReading names the run's reading. A run that has none takes a copy of its version's.
func (s *Spec) pinReading(version *Version, run *Run) {
	if run.ReadingKey == "" {
		s.Secrets = version.Secrets
		return
	}
	s.ReadingKey = run.ReadingKey
	s.Context.LoadVariables = nil
}

// Fields gives the unmasked template fields of an attempt that has stored none. version is that of FieldsVersionID,
// or nil. Without it, only a shell task's script is known.
func (s *Spec) Fields(version *Version, run *Run) map[string]json.RawMessage {
	switch {
	case version != nil:
		return version.DefinedFields(version.Graph.Node(s.Context.TaskID).Task, run)
	case s.Kind == KindShell && s.Command != nil:
		return map[string]json.RawMessage{"bash_command": jsontext.Of(s.Command.Script)}
	default:
		return nil
	}
}

// NeedsRendering reports whether the interpreter has yet to supply the Command or the Condition.
func (s *Spec) NeedsRendering() bool {
	return s.Kind != KindPython && s.Command == nil && s.Condition == nil
}

// briefContext says only which attempt this is, which is enough for a command with no template.
func (v *Version) briefContext(run *Run, instance *Instance) TaskContext {
	return TaskContext{
		File: v.DAG.File, AirflowVersion: v.DAG.AirflowVersion, DAGID: v.DAG.ID,
		TaskID: instance.TaskID, MapIndex: instance.MapIndex, TryNumber: instance.TryNumber, MaxTries: instance.MaxTries,
		RunID: run.Name, RunType: run.Type, ExternalTrigger: run.ExternalTrigger(), TriggeredBy: run.TriggeredBy, ClearNumber: run.ClearNumber,
		LogicalDate: run.LogicalDate, IntervalStart: run.IntervalStart, IntervalEnd: run.IntervalEnd,
		RunAfter: run.RunAfter, RunStartedAt: run.StartedAt, Isolated: run.Kind() != HistoryRun, Resumes: instance.Resumes,
	}
}

// WatcherContext gives what Python needs to import the DAG's file again, outside any run.
func (v *Version) WatcherContext() TaskContext {
	return TaskContext{
		File: v.DAG.File, AirflowVersion: v.DAG.AirflowVersion, DAGID: v.DAG.ID, Loading: v.DAG.Loading, LoadVariables: v.Variables,
	}
}

// TemplateContext gives all that Python needs to render or run an instance's latest try.
func (v *Version) TemplateContext(run *Run, instance *Instance) TaskContext {
	context := v.briefContext(run, instance)
	context.Conf = []byte(run.Conf)
	context.LoadVariables = v.Variables
	context.Loading = v.DAG.Loading
	context.LoadedOnBuiltin = v.DAG.LoadedBy().Name == RuntimeBuiltin
	context.SensingSince = instance.SensingSince
	context.Pokes = instance.Pokes
	context.PreviousLogicalDate, context.NextLogicalDate = v.neighbours(run)
	return context
}

// Hostname gives the host of the attempt's worker. It is empty until a worker claims the attempt.
func (a *Attempt) Hostname() string {
	address, err := url.Parse(a.LogURL)
	if err != nil {
		return ""
	}
	return address.Hostname()
}

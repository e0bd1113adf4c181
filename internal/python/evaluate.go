package python

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/mask"
)

// The limits that apply when a request names none.
const (
	DefaultTimeout     = 30 * time.Second
	DefaultMemoryBytes = 1 << 30
)

const (
	// dumpSignal makes a child write its stack and die; see serve/limits.py.
	dumpSignal = syscall.SIGVTALRM
	// dumpTimeout is how long a child that has blocked dumpSignal lives on.
	dumpTimeout = time.Second
)

// Load evaluates one DAG file. Whatever the file does wrong is in Loaded.Error: the error returned
// means that Settings failed, that the interpreter was lost or that the context ended.
func (in *Interpreter) Load(ctx context.Context, load LoadRequest) (*Loaded, error) {
	if !load.AssumeVariables {
		loaded, _, err := in.load(ctx, load, nil)
		return loaded, err
	}
	// A file that fails is tried again with one more kind of stand-in, for as long as one could help.
	assumed := []assumption{assumeRequired}
	var refused *Loaded
	for {
		loaded, read, err := in.load(ctx, load, assumed)
		if err != nil || loaded.Error == nil {
			return loaded, err
		}
		// An error on a branch that a forced comparison chose would mislead.
		if !slices.Contains(assumed, assumeComparisons) {
			refused = loaded
		}
		next := slices.IndexFunc(lastResorts, func(kind assumption) bool {
			_, couldHelp := read["could assume"][string(kind)]
			return couldHelp && !slices.Contains(assumed, kind)
		})
		if next < 0 {
			return refused, nil
		}
		assumed = append(assumed, lastResorts[next])
	}
}

// assumption is a kind of stand-in; see assumed.py.
type assumption string

const (
	assumeRequired    assumption = "required"    // for lookups that would raise
	assumeFiles       assumption = "files"       // for files of settings that are not there
	assumeOptional    assumption = "optional"    // for lookups that would give None
	assumeComparisons assumption = "comparisons" // a stand-in equals the first text that it is compared with
)

var lastResorts = []assumption{assumeFiles, assumeOptional, assumeComparisons}

// mostEvaluations covers a move to the other runtime, and then a change of version there.
const mostEvaluations = 3

// load evaluates the file again for as long as it turns out to be for another version of Airflow than it was run as.
func (in *Interpreter) load(ctx context.Context, load LoadRequest, assume []assumption) (*Loaded, notes, error) {
	load.Loading.Placeholders = load.DeferImports || load.AssumeVariables
	loadAs := 0
	for range mostEvaluations {
		conv := loadConversation(load, assume, loadAs)
		var result loadResult
		problem, err := in.evaluate(ctx, conv, load.Limits, &result)
		if err != nil {
			return nil, nil, err
		}
		if problem != nil {
			result = loadResult{Loaded: Loaded{Error: problem}}
		}
		if result.LoadAs == 0 {
			return result.complete(load, conv), conv.notes, nil
		}
		loadAs = result.LoadAs
	}
	return nil, nil, fmt.Errorf("no runtime of this Python takes %s as Airflow %d", load.File, loadAs)
}

func loadConversation(load LoadRequest, assume []assumption, loadAs int) *conversation {
	conv := &conversation{
		request: request{
			Op: "load", Folder: load.Folder, File: load.File,
			AirflowVersion: load.AirflowVersion, LiveVersion: load.LiveVersion, FolderVersion: load.FolderVersion, LoadAs: loadAs,
			Loading: load.Loading, DeferImports: load.DeferImports, Survey: load.Survey, Assume: assume,
		},
		answer: func(ctx context.Context, method string, params json.RawMessage) (any, error) {
			return callSettings(ctx, load.Settings, method, params)
		},
		output: load.Output,
	}
	conv.notes.add(note{Kind: "file", Name: load.File})
	return conv
}

// loadResult is a child's answer to a load.
type loadResult struct {
	Loaded
	Deferred, Extensions []string
	Runtime              flow.Runtime
	// LoadAs comes in place of all else, if the file must be evaluated again as that version.
	LoadAs int `json:"load_as"`
}

// complete adds what the child has noted on the way.
func (r *loadResult) complete(load LoadRequest, conv *conversation) *Loaded {
	read := &conv.notes
	loaded := &r.Loaded
	for _, dag := range loaded.DAGs {
		dag.Runtime = r.Runtime
		dag.Loading = load.Loading
		if len(r.Deferred) > 0 {
			dag.Loading.Deferred = r.Deferred
		}
		if len(r.Extensions) > 0 {
			dag.Loading.Extensions = r.Extensions
		}
	}
	loaded.Inputs = read.inputs()
	loaded.Secrets = conv.secrets()
	loaded.Unhonoured = read.names("unhonoured")
	loaded.Shows = read.version("shows")
	loaded.Undecided = len((*read)["undecided"]) > 0
	if load.Survey {
		loaded.Needs = read.needs()
	}
	return loaded
}

// evaluate runs a child within the limits, and decodes its result or gives the user's fault.
func (in *Interpreter) evaluate(ctx context.Context, conv *conversation, limits Limits, result any) (*flow.Problem, error) {
	timeout := cmp.Or(limits.Timeout, DefaultTimeout)
	conv.request.MemoryBytes = cmp.Or(limits.MemoryBytes, DefaultMemoryBytes)

	if conv.masker == nil {
		conv.masker = mask.Environment().With()
	}

	// A file may catch the exception of a failed call, so the failure ends the evaluation from here.
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	answer := conv.answer
	conv.answer = func(callCtx context.Context, method string, params json.RawMessage) (any, error) {
		value, err := answer(callCtx, method, params)
		if err != nil && !isFinal(err) {
			abort(fmt.Errorf("answer the %s call of %s: %w", method, conv.request.File, err))
		}
		return value, err
	}

	if conv.output != nil {
		masked := mask.NewWriter(conv.masker, conv.output)
		conv.output = masked
		defer masked.Flush()
	}

	var end childEnd
	process, err := in.spawn(ctx, conv)
	if err == nil {
		end, err = await(ctx, process, conv, timeout)
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, err
	case conv.result != nil:
		return decodeResult(conv, result), nil
	case end.overdue:
		return conv.crash(fmt.Sprintf("TimeoutError: still running after %v; move slow work into a task", timeout)), nil
	case end.Signaled:
		return conv.crash(fmt.Sprintf("Python was ended by a signal (%v)", syscall.Signal(end.Code-128))), nil
	default:
		return conv.crash(fmt.Sprintf("the file ended Python with exit status %d", end.Code)), nil
	}
}

// childEnd is how a child ended. It is empty for a child that has answered and hung up.
type childEnd struct {
	Exit
	// overdue is set if the child ran out of time.
	overdue bool
}

// await waits until a child has ended. A keeper, or a child that renders, need only answer and hang up. The timeout leaves out
// the time for which the child has waited for a core, so that a busy machine does not fail a file which loads when it is alone.
func await(ctx context.Context, process *Process, conv *conversation, timeout time.Duration) (childEnd, error) {
	var hungUp <-chan struct{}
	if conv.request.Keep != "" || conv.request.Op == "render" {
		hungUp = process.hungUp
	}
	stopKillOnCancel := context.AfterFunc(ctx, func() { process.Signal(syscall.SIGKILL) })
	began := time.Now()
	limit := time.NewTimer(timeout)
	defer limit.Stop()
	overdue := false
	for {
		select {
		case <-hungUp:
			hungUp = nil
			if conv.result == nil {
				continue
			}
			stopKillOnCancel()
			return childEnd{}, nil
		case <-process.done:
			stopKillOnCancel()
			exit, err := process.Wait()
			return childEnd{Exit: exit, overdue: overdue}, err
		case <-limit.C:
		}
		if overdue {
			process.Signal(syscall.SIGKILL)
			continue
		}
		left := timeout + process.server.waitedForCore(process.child) - time.Since(began)
		if left > timeout/100 {
			limit.Reset(left)
			continue
		}
		overdue = true
		process.Signal(dumpSignal)
		limit.Reset(dumpTimeout)
	}
}

func decodeResult(conv *conversation, result any) *flow.Problem {
	outcome := struct {
		Problem *flow.Problem `json:"problem"`
		Value   any           `json:"value"`
	}{Value: result}
	if err := json.Unmarshal(conv.result, &outcome); err != nil {
		return conv.crash("a value is out of range or of the wrong type: " + err.Error())
	}
	if problem := outcome.Problem; problem != nil {
		problem.Message = conv.masker.Text(problem.Message)
		problem.Traceback = conv.masker.Text(problem.Traceback)
	}
	return outcome.Problem
}

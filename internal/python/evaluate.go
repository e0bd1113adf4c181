package python

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"syscall"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// The limits that apply when a request names none.
const (
	DefaultTimeout     = 30 * time.Second
	DefaultMemoryBytes = 1 << 30
)

const (
	// dumpSignal makes a child write its stack and die; see lib/medusa/runtime/limits.py.
	dumpSignal = syscall.SIGVTALRM
	// dumpTimeout is how long a child that has blocked dumpSignal lives on.
	dumpTimeout = time.Second
)

// Load evaluates one DAG file. Whatever the file does wrong is in Loaded.Error: the error returned
// means that Settings failed, that the interpreter was lost or that the context ended.
func (in *Interpreter) Load(ctx context.Context, load LoadRequest) (*Loaded, error) {
	talk := &conversation{
		request: request{
			Op: "load", Folder: load.Folder, File: load.File,
			AirflowVersion: load.AirflowVersion, LiveVersion: load.LiveVersion,
		},
		answer: func(ctx context.Context, method string, params json.RawMessage) (any, error) {
			return callSettings(ctx, load.Settings, method, params)
		},
		output: load.Output,
	}
	talk.notes.add(note{Kind: "file", Name: load.File})
	loaded := &Loaded{}
	problem, err := in.evaluate(ctx, talk, load.Limits, loaded)
	if err != nil {
		return nil, err
	}
	if problem != nil {
		loaded = &Loaded{Error: problem}
	}
	loaded.Inputs, loaded.Secrets = talk.notes.inputs(), talk.notes.secrets()
	return loaded, nil
}

// evaluate runs a child within the limits, and decodes its result or gives the user's fault.
func (in *Interpreter) evaluate(ctx context.Context, talk *conversation, limits Limits, result any) (*flow.Problem, error) {
	timeout := cmp.Or(limits.Timeout, DefaultTimeout)
	talk.request.MemoryBytes = cmp.Or(limits.MemoryBytes, DefaultMemoryBytes)

	// A file may catch the exception of a failed call, so the failure ends the evaluation from here.
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	answer := talk.answer
	talk.answer = func(callCtx context.Context, method string, params json.RawMessage) (any, error) {
		value, err := answer(callCtx, method, params)
		if err != nil && !isFinal(err) {
			abort(fmt.Errorf("answer the %s call of %s: %w", method, talk.request.File, err))
		}
		return value, err
	}

	process, err := in.spawn(ctx, talk)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { process.Signal(syscall.SIGKILL) })()
	dump := time.AfterFunc(timeout, func() { process.Signal(dumpSignal) })
	kill := time.AfterFunc(timeout+dumpTimeout, func() { process.Signal(syscall.SIGKILL) })
	exit, err := process.Wait()
	overdue := !dump.Stop()
	kill.Stop()

	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, err
	case talk.result != nil:
		return decodeResult(talk, result), nil
	case overdue:
		return talk.crash(fmt.Sprintf("TimeoutError: still running after %v; move slow work into a task", timeout)), nil
	case exit.Signaled:
		return talk.crash(fmt.Sprintf("Python was ended by a signal (%v)", syscall.Signal(exit.Code-128))), nil
	default:
		return talk.crash(fmt.Sprintf("the file ended Python with exit status %d", exit.Code)), nil
	}
}

func decodeResult(talk *conversation, result any) *flow.Problem {
	outcome := struct {
		Problem *flow.Problem `json:"problem"`
		Value   any           `json:"value"`
	}{Value: result}
	if err := json.Unmarshal(talk.result, &outcome); err != nil {
		return talk.crash("a value is out of range or of the wrong type: " + err.Error())
	}
	return outcome.Problem
}

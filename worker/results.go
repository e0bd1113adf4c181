package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// keepResultFile takes what a container that succeeded has left in its result file as its XCom.
// A fault in reading the file, or in its content, fails the attempt.
func (a *Attempt) keepResultFile(result flow.Result, content []byte, err error) flow.Result {
	command := a.spec.Command
	if err == nil {
		err = a.parseResult(bytes.TrimSpace(bytes.TrimPrefix(content, []byte("\ufeff"))))
	}
	if err != nil {
		result.Outcome = flow.Failed
		result.Cause = flow.CauseException
		result.Message = fmt.Sprintf("%s: %v", command.ResultFile, err)
	}
	return result
}

func (a *Attempt) parseResult(content []byte) error {
	if len(content) == 0 {
		a.log.Notef("Nothing was written to %s, so there is no XCom.", a.spec.Command.ResultFile)
		return nil
	}
	var compact bytes.Buffer
	switch err := json.Compact(&compact, content); {
	case len(content) > flow.MaxXComBytes:
		return fmt.Errorf("it passes the limit of %d MiB; store the data elsewhere and pass its address", flow.MaxXComBytes>>20)
	case err != nil:
		return fmt.Errorf("it must hold JSON, in which text has quotes around it: %w", err)
	case !utf8.Valid(content):
		return errors.New("it must be UTF-8")
	case compact.String() == "null":
		return nil
	}
	if a.spec.Command.MultipleOutputs {
		var parts map[string]json.RawMessage
		if json.Unmarshal(compact.Bytes(), &parts) != nil {
			return errors.New("multiple_outputs needs it to hold a JSON object")
		}
		for key, value := range parts {
			if !flow.ValidName(key) {
				return fmt.Errorf("with multiple_outputs, each key must have 1 to %d characters", flow.MaxIDLength)
			}
			a.xcoms[key] = value
		}
	}
	a.returnValue = compact.Bytes()
	return nil
}

// pushXComs stores those that go beside the return value.
func (w *Worker) pushXComs(ctx context.Context, attempt *Attempt) error {
	over := func(err error) bool { return errors.Is(err, flow.ErrInvalid) }
	for key, value := range attempt.xcoms {
		err := w.outage.Insist(ctx, over, func() error {
			return w.Store.PushXCom(ctx, attempt.Attempt, flow.Push{Key: key, Value: value, Length: flow.JSONLength(value)})
		})
		if err != nil && !over(err) { // storing the result tells of an attempt that is no longer ours
			return err
		}
	}
	return nil
}

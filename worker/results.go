package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"unicode/utf8"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// keepResultFile takes what a container that succeeded has left in its result file as its XCom.
// A fault in reading the file, or in its content, fails the attempt.
func (a *Attempt) keepResultFile(result flow.Result, content []byte, readErr error) flow.Result {
	failed := func(err error) flow.Result {
		result.Outcome = flow.Failed
		result.Cause = flow.CauseException
		result.Message = reasons.WithColon.With(a.spec.Command.ResultFile, i18n.FromError(err))
		return result
	}
	if readErr != nil {
		return failed(readErr)
	}
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	if err := a.parseResult(bytes.TrimSpace(content)); err != nil {
		return failed(err)
	}
	return result
}

func (a *Attempt) parseResult(content []byte) error {
	if len(content) == 0 {
		a.log.Notef("Nothing was written to %s, so there is no XCom.", a.spec.Command.ResultFile)
		return nil
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, content)
	switch {
	case len(content) > flow.MaxXComBytes:
		return reasons.ResultTooLarge.With(flow.MaxXComBytes >> 20).Err()
	case err != nil:
		return reasons.ResultNotJSON.With(err).Err()
	case !utf8.Valid(content):
		return reasons.ResultNotUTF8.With().Err()
	case compact.String() == "null":
		return nil
	}
	if a.spec.Command.MultipleOutputs {
		var parts map[string]json.RawMessage
		if json.Unmarshal(compact.Bytes(), &parts) != nil {
			return reasons.ResultNotObject.With().Err()
		}
		for key, value := range parts {
			if !flow.ValidName(key) {
				return reasons.ResultKeyTooLong.With(flow.MaxIDLength).Err()
			}
			a.xcoms[key] = value
		}
	}
	a.returnValue = compact.Bytes()
	return nil
}

// pushXComs stores the XComs other than the return value.
func (w *Worker) pushXComs(ctx context.Context, attempt *Attempt) error {
	// A push is refused if the attempt is no longer this worker's. Storing the result then reports that.
	isRefused := func(err error) bool { return errors.Is(err, flow.ErrInvalid) }
	for key, value := range attempt.xcoms {
		err := w.outage.Insist(ctx, isRefused, func() error {
			push := flow.Push{Key: key, Value: value, Length: flow.JSONLength(value), Secrets: attempt.masker.Own()}
			return w.Store.XComs.Push(ctx, attempt.Attempt, push)
		})
		if err != nil && !isRefused(err) {
			return err
		}
	}
	return nil
}

package worker

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/internal/service"
)

// patientHost makes a local task's calls outlast an outage of the database, as a pod's own retries do.
type patientHost struct {
	host   python.Host
	outage *service.Outage
}

func (h patientHost) insist(ctx context.Context, call func() error) error {
	return h.outage.Insist(ctx, func(err error) bool { return errors.Is(err, flow.ErrInvalid) }, call)
}

func (h patientHost) Variable(ctx context.Context, key string) (value string, found bool, err error) {
	err = h.insist(ctx, func() (err error) { value, found, err = h.host.Variable(ctx, key); return err })
	return value, found, err
}

func (h patientHost) Connection(ctx context.Context, id string) (text string, found bool, err error) {
	err = h.insist(ctx, func() (err error) { text, found, err = h.host.Connection(ctx, id); return err })
	return text, found, err
}

func (h patientHost) PullXComs(ctx context.Context, query flow.XComQuery) (xcoms []flow.XCom, err error) {
	err = h.insist(ctx, func() (err error) { xcoms, err = h.host.PullXComs(ctx, query); return err })
	return xcoms, err
}

func (h patientHost) PreviousSuccess(ctx context.Context) (run *flow.PastRun, err error) {
	err = h.insist(ctx, func() (err error) { run, err = h.host.PreviousSuccess(ctx); return err })
	return run, err
}

func (h patientHost) SetVariable(ctx context.Context, key, value, description string) error {
	return h.insist(ctx, func() error { return h.host.SetVariable(ctx, key, value, description) })
}

func (h patientHost) DeleteVariable(ctx context.Context, key string) error {
	return h.insist(ctx, func() error { return h.host.DeleteVariable(ctx, key) })
}

func (h patientHost) PushXCom(ctx context.Context, key string, value json.RawMessage) error {
	return h.insist(ctx, func() error { return h.host.PushXCom(ctx, key, value) })
}

func (h patientHost) Report(ctx context.Context, report flow.Report) error {
	return h.insist(ctx, func() error { return h.host.Report(ctx, report) })
}

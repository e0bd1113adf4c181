// Package adhoc serves the routes that run one task outside history, once or as a stream.
package adhoc

import (
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store/dagdb"
	"github.com/medusa-scheduler/medusa/internal/store/instancedb"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/status"
	"github.com/medusa-scheduler/medusa/web/api/wire"
)

// Handler serves the routes of ad-hoc runs and streams.
type Handler struct {
	DAGs      *dagdb.Store
	Instances *instancedb.Store
	Ops       *ops.Ops
	Dater     *status.Dater
}

// Routes lists the routes of ad-hoc runs and streams.
func (h *Handler) Routes() []route.Route {
	return []route.Route{
		route.WithBody(rest.RunTask, route.Operator, h.run).AuditedAs("run_ad_hoc"),
		route.WithBody(rest.StartStream, route.Operator, h.startStream).AuditedAs("start_stream"),
		route.New(rest.StopStream, route.Operator, h.stopStream).AuditedAs("stop_stream"),
		route.New(rest.ListStreams, route.Viewer, h.listStreams),
	}
}

func runBody(c *route.Call, run *flow.Run) rest.AdHocRun {
	return rest.AdHocRun{DAGID: c.Path("dag"), TaskID: run.AdHocTask, RunID: run.Name, LogicalDate: wire.TimeOrNull(run.LogicalDate)}
}

func (h *Handler) run(c *route.Call, body route.Body[rest.AdHocRequest]) (rest.AdHocRun, error) {
	request, err := body.Read()
	if err != nil {
		return rest.AdHocRun{}, err
	}
	run, err := h.Ops.RunAdHocOn(c.Ctx, c.Path("dag"), c.Path("task"), request.Date, flow.Trigger{Conf: request.Conf, By: c.User})
	if err != nil {
		return rest.AdHocRun{}, err
	}
	return runBody(c, run), nil
}

func (h *Handler) startStream(c *route.Call, body route.Body[rest.StreamRequest]) (rest.AdHocRun, error) {
	request, err := body.Read()
	if err != nil {
		return rest.AdHocRun{}, err
	}
	run, err := h.Ops.StartStream(c.Ctx, c.Path("dag"), c.Path("task"), flow.Trigger{Conf: request.Conf, By: c.User})
	if err != nil {
		return rest.AdHocRun{}, err
	}
	return runBody(c, run), nil
}

func (h *Handler) stopStream(c *route.Call) (rest.AdHocRun, error) {
	dag, err := h.DAGs.Get(c.Ctx, c.Path("dag"))
	if err != nil {
		return rest.AdHocRun{}, err
	}
	run, err := h.Ops.StopStream(c.Ctx, dag, c.Path("task"), c.User)
	if err != nil {
		return rest.AdHocRun{}, err
	}
	return runBody(c, run), nil
}

func (h *Handler) listStreams(c *route.Call) (rest.StreamList, error) {
	streams, err := h.Instances.Streams(c.Ctx)
	if err != nil {
		return rest.StreamList{}, err
	}
	bodies, err := h.Dater.Bodies(c.Ctx, streams)
	return rest.StreamList{Streams: bodies, Total: len(bodies)}, err
}

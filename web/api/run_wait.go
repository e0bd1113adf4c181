package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// Bounds on the pause between two lines of a wait.
const shortestWait, longestWait = 100 * time.Millisecond, time.Minute

// waitForRun gives a line with the run's state at each interval, and with the last what some tasks returned.
func (a *API) waitForRun(c *call) (any, error) {
	interval := valueOr(c.decimal("interval"), 0)
	taskIDs := c.texts("result")
	if interval <= 0 {
		c.fail(edge.BadField("query", "interval", "is required, and must be above 0"))
	}
	line, done, err := a.runProgress(c, taskIDs)
	err = cmp.Or(c.fault, err)
	if err != nil {
		return nil, err
	}
	c.w.Header().Set("Content-Type", ndjson)
	c.w.Header().Set("X-Accel-Buffering", "no")
	for lines := json.NewEncoder(c.w); lines.Encode(line) == nil && !done; {
		_ = http.NewResponseController(c.w).Flush() // a client that has gone ends the context
		select {
		case <-time.After(min(max(flow.Seconds(interval).Duration(), shortestWait), longestWait)):
		case <-c.ctx.Done():
		case <-a.Stopping:
			panic(http.ErrAbortHandler) // so that the client cannot take it for the run's end
		}
		line, done, err = a.runProgress(c, taskIDs)
		if err != nil {
			edge.Abort(a.Logger, c.r, err)
		}
	}
	return streamed{}, nil
}

func (a *API) runProgress(c *call, taskIDs []string) (line map[string]any, done bool, err error) {
	run, err := a.run(c)
	if err != nil {
		return nil, false, err
	}
	line = map[string]any{"state": run.State}
	if !run.State.Done() || len(taskIDs) == 0 {
		return line, run.State.Done(), nil
	}
	xcoms, err := a.Store.XComs.Pull(c.ctx, run.ID, flow.XComQuery{TaskIDs: taskIDs, Key: flow.ReturnValueKey})
	slices.SortFunc(xcoms, func(a, b flow.XCom) int { return a.MapIndex - b.MapIndex })
	results := map[string]any{}
	for _, xcom := range xcoms {
		if value := python.PlainXCom(xcom.Value); xcom.MapIndex == flow.Unmapped {
			results[xcom.TaskID] = value
		} else {
			earlier, _ := results[xcom.TaskID].([]json.RawMessage)
			results[xcom.TaskID] = append(earlier, value)
		}
	}
	line["results"] = results
	return line, true, err
}

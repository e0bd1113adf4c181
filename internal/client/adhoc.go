package client

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/rest"
)

// AdHoc runs one task outside history, once or as a stream.
type AdHoc struct{ client *Client }

// AdHoc gives the routes of ad-hoc runs and streams.
func (c *Client) AdHoc() AdHoc { return AdHoc{c} }

// Run runs a task once.
func (a AdHoc) Run(ctx context.Context, dagID, taskID string, request rest.AdHocRequest) (rest.AdHocRun, error) {
	return send(ctx, a.client, rest.RunTask, at(dagID, taskID), request)
}

// StartStream starts a streaming task.
func (a AdHoc) StartStream(ctx context.Context, dagID, taskID string, request rest.StreamRequest) (rest.AdHocRun, error) {
	return send(ctx, a.client, rest.StartStream, at(dagID, taskID), request)
}

// StopStream stops a streaming task.
func (a AdHoc) StopStream(ctx context.Context, dagID, taskID string) (rest.AdHocRun, error) {
	return ask(ctx, a.client, rest.StopStream, at(dagID, taskID))
}

// Streams gives the streams that have been started.
func (a AdHoc) Streams(ctx context.Context) (rest.StreamList, error) {
	return ask(ctx, a.client, rest.ListStreams, at())
}

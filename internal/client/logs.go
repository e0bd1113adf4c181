package client

import (
	"context"
	"io"

	"github.com/medusa-scheduler/medusa/internal/rest"
)

// Logs reads the logs of attempts.
type Logs struct{ client *Client }

// Logs gives the routes of logs.
func (c *Client) Logs() Logs { return Logs{c} }

// LogOptions choose an attempt, and how long to read its log.
type LogOptions struct {
	// TryNumber is 0 for the latest try.
	TryNumber int
	// Follow goes on until the attempt ends.
	Follow bool
}

// Copy writes a task instance's log out as it arrives.
func (l Logs) Copy(ctx context.Context, out io.Writer, instance InstanceKey, options LogOptions) error {
	to := instance.target().withFlag("follow", options.Follow)
	if options.TryNumber > 0 {
		to = to.withNumber("try_number", options.TryNumber)
	}
	return stream(ctx, l.client, rest.GetLog, to, func(body io.Reader) error {
		_, err := io.Copy(out, body)
		return err
	})
}

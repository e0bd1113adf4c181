package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/medusa-scheduler/medusa/internal/rest"
)

// maxRefusalBytes bounds how much of an error's body is read.
const maxRefusalBytes = 1 << 20

// ErrUnavailable marks a failure that may pass: no answer, or a fault of the server.
var ErrUnavailable = errors.New("cannot use Medusa")

// Refusal is the API's answer that it will not do what was asked.
type Refusal struct {
	Status int
	Detail string
}

func (r *Refusal) Error() string { return r.Detail }

// Refused reports whether the API answered with this status.
func Refused(err error, status int) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Status == status
}

// failure explains a response whose status is not a success.
func (c *Client) failure(ctx context.Context, response *http.Response) error {
	detail := readDetail(response.Body)
	status := response.StatusCode
	elsewhere := response.Header.Get("Location")
	switch {
	case status >= http.StatusInternalServerError && status != http.StatusNotImplemented:
		return c.unavailable(ctx, errors.New(cmp.Or(detail, response.Status)))
	case elsewhere != "":
		return fmt.Errorf("%s redirects to %q; give the final address with --url", c.address, elsewhere)
	case detail == "":
		return c.notMedusa(response)
	default:
		return &Refusal{Status: status, Detail: detail}
	}
}

// readDetail gives the message of a refusal, or "" if the body is not one.
func readDetail(body io.Reader) string {
	text, _ := io.ReadAll(io.LimitReader(body, maxRefusalBytes)) // The status is enough if the body breaks off.
	var plain rest.Refusal
	if json.Unmarshal(text, &plain) == nil {
		return plain.Detail
	}
	var ofField rest.FieldRefusal
	if json.Unmarshal(text, &ofField) == nil && len(ofField.Detail) > 0 {
		return ofField.Detail[0].Message
	}
	return ""
}

func (c *Client) unavailable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("%w at %s: %w", ErrUnavailable, c.address, err)
}

func (c *Client) brokeOff(ctx context.Context, err error) error {
	return c.unavailable(ctx, fmt.Errorf("the answer broke off: %w", err))
}

func (c *Client) notMedusa(response *http.Response) error {
	return fmt.Errorf("%s answers %s, but not as Medusa's API would; check --url", c.address, response.Status)
}

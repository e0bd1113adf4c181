package route

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// NDJSON is the media type of a stream with one JSON value to a line.
const NDJSON = "application/x-ndjson"

// Call is one request. Its readers give a default for a bad value and keep the first fault, so that a handler reads all
// its parameters and checks once.
type Call struct {
	// Ctx carries the caller's roles and the audit. The store must be given this context, and not the request's.
	Ctx     context.Context
	Writer  http.ResponseWriter
	Request *http.Request
	Query   url.Values
	User    string
	// Overwrite lets a creation replace what exists.
	Overwrite bool
	// Status, if a handler sets it, replaces the status that the route has for a success.
	Status int

	maxValues int
	body      []byte
	streaming bool
	fault     error
}

// NewCall begins a call, which has a fault if its URL cannot be read.
func NewCall(w http.ResponseWriter, r *http.Request) *Call {
	query, err := url.ParseQuery(r.URL.RawQuery)
	c := &Call{Ctx: r.Context(), Writer: w, Request: r, Query: query, maxValues: maxQueryValues}
	if err != nil {
		c.Fail(flow.Invalidf("the query cannot be read: %v", err))
	}
	if !utf8.ValidString(r.URL.Path) {
		c.Fail(flow.Invalidf("the path is not UTF-8"))
	}
	return c
}

// Fail makes an error the call's fault, unless the call has one. A nil error changes nothing.
func (c *Call) Fail(err error) {
	if c.fault == nil {
		c.fault = err
	}
}

// Fault gives the first thing that was wrong with the request, or nil.
func (c *Call) Fault() error { return c.fault }

// FaultOr gives the call's fault, or else err. The fault comes first, since err may only follow from a default.
func (c *Call) FaultOr(err error) error { return cmp.Or(c.fault, err) }

// Path gives the value of a wildcard, or "" if the pattern has none of that name.
func (c *Call) Path(name string) string { return c.Request.PathValue(name) }

// SetPath gives a wildcard a value, which later look-ups and the audit then use.
func (c *Call) SetPath(name, value string) { c.Request.SetPathValue(name, value) }

// Accepts reports whether a media type is the first that the client asks for.
func (c *Call) Accepts(mediaType string) bool {
	return strings.HasPrefix(c.Request.Header.Get("Accept"), mediaType)
}

// Inner makes a call that one handler asks of another. Its changes are audited as those of the outer call.
func (c *Call) Inner(query url.Values, body any) *Call {
	text, _ := json.Marshal(body) // The body was read from JSON.
	inner := *c
	inner.Query = query
	inner.Request = c.Request.Clone(c.Ctx)
	inner.Request.Body = io.NopCloser(bytes.NewReader(text))
	inner.Request.ContentLength = int64(len(text))
	return &inner
}

// Stream says that the handler writes the response itself, so the value that it returns is ignored. An error that it
// returns before the first write is still answered as usual.
func (c *Call) Stream(contentType string) io.Writer {
	c.streaming = true
	c.Writer.Header().Set("Content-Type", contentType)
	return c.Writer
}

// Flush sends what a stream has written so far. It cannot fail unless the client has gone, which also ends Ctx.
func (c *Call) Flush() { _ = http.NewResponseController(c.Writer).Flush() }

// Answer sends what a handler has returned.
func (c *Call) Answer(status int, result any) error {
	status = cmp.Or(c.Status, status)
	switch {
	case c.streaming:
		return nil
	case status == http.StatusNoContent:
		c.Writer.WriteHeader(status)
		return nil
	default:
		return edge.WriteJSON(c.Writer, status, result)
	}
}

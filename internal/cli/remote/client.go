// Package remote is the commands' client of the REST API.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// The roots of Airflow's routes and of our own.
const (
	Airflow = "/api/v2"
	Medusa  = "/api/medusa/v1"
)

const (
	// answerTimeout bounds the wait for an answer to begin. A log may then stream for as long as its task runs.
	answerTimeout = time.Minute
	pageSize      = 100
)

// ErrUnavailable marks a failure that may pass: no answer, or a fault of the server.
var ErrUnavailable = errors.New("cannot use Medusa")

// Refusal is the API's own no.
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

// Client calls one web.
type Client struct {
	// Token is sent with each request.
	Token string
	// Note goes into the audit with each change.
	Note string
	url  string
	http *http.Client
}

// New makes a Client for the web at an address.
func New(address string) *Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = answerTimeout
	// A redirect would turn a change into a GET, which then seems to have succeeded.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{url: strings.TrimRight(address, "/"), http: &http.Client{Transport: transport, CheckRedirect: stay}}
}

// Path joins names into a path in which each stays one segment.
func Path(names ...string) string {
	var path strings.Builder
	for _, name := range names {
		name = url.PathEscape(name)
		if name == "." || name == ".." {
			name = strings.ReplaceAll(name, ".", "%2E")
		}
		path.WriteString("/" + name)
	}
	return path.String()
}

// LogIn trades a password for the Token.
func (c *Client) LogIn(ctx context.Context, username, password string) error {
	answer, err := c.Call(ctx, http.MethodPost, "/auth/token", Object{"username": username, "password": password})
	c.Token = answer.Text("access_token")
	return err
}

// Get reads one object.
func (c *Client) Get(ctx context.Context, path string) (Object, error) {
	return c.Call(ctx, http.MethodGet, path, nil)
}

// Call sends a body, unless it is nil, and gives the answer, which is nil for no content.
func (c *Client) Call(ctx context.Context, method, path string, body Object) (answer Object, err error) {
	err = c.Exchange(ctx, method, path, body, &answer)
	return answer, err
}

// Exchange is Call for an answer of a known type, or with nil for none.
func (c *Client) Exchange(ctx context.Context, method, path string, body Object, answer any) error {
	response, err := c.send(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusNoContent || answer == nil {
		return nil
	}
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return c.unavailable(ctx, err)
	}
	if !decode(text, answer) {
		return c.stranger(response)
	}
	return nil
}

// List reads a collection page by page, up to limit items unless that is 0. It gives the first page's answer,
// with all the items under key.
func (c *Client) List(ctx context.Context, path, key string, filter url.Values, limit int) (Object, error) {
	query := url.Values{}
	maps.Copy(query, filter)
	var first Object
	items := []any{}
	for {
		size := pageSize
		if limit > 0 {
			size = min(size, limit-len(items))
		}
		query.Set("limit", strconv.Itoa(size))
		query.Set("offset", strconv.Itoa(len(items)))
		page, err := c.Get(ctx, path+"?"+query.Encode())
		if err != nil {
			return nil, err
		}
		if first == nil {
			first = page
		}
		more, _ := page[key].([]any)
		items = append(items, more...)
		if len(more) == 0 || len(items) == limit || len(items) >= page.Number("total_entries") {
			first[key] = items
			return first, nil
		}
	}
}

// All gives every item of a collection.
func (c *Client) All(ctx context.Context, path, key string) ([]Object, error) {
	answer, err := c.List(ctx, path, key, nil, 0)
	return answer.List(key), err
}

// Copy writes an answer out as it arrives.
func (c *Client) Copy(ctx context.Context, to io.Writer, path string) error {
	response, err := c.send(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if _, err := io.Copy(to, response.Body); err != nil {
		return c.unavailable(ctx, fmt.Errorf("the answer broke off: %w", err))
	}
	return nil
}

func (c *Client) send(ctx context.Context, method, path string, body Object) (*http.Response, error) {
	var encoded bytes.Buffer
	if body != nil {
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false) // a conf is stored as it is sent
		if err := encoder.Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, &encoded)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	if c.Note != "" {
		request.Header.Set("Medusa-Note", url.PathEscape(c.Note))
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.unavailable(ctx, fmt.Errorf("%w; start it, or give its address with --url", errors.Unwrap(err)))
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	defer func() { _ = response.Body.Close() }()
	return nil, c.refusal(ctx, response)
}

func (c *Client) refusal(ctx context.Context, response *http.Response) error {
	text, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20)) // the status will do without it
	answer, _ := Parse(text)
	detail := answer.Text("detail")
	if faults := answer.List("detail"); len(faults) > 0 {
		detail = faults[0].Text("msg")
	}
	switch status, elsewhere := response.StatusCode, response.Header.Get("Location"); {
	case status >= http.StatusInternalServerError && status != http.StatusNotImplemented:
		return c.unavailable(ctx, errors.New(cmp.Or(detail, response.Status)))
	case elsewhere != "":
		return fmt.Errorf("%s redirects to %q; give the final address with --url", c.url, elsewhere)
	case detail == "":
		return c.stranger(response)
	default:
		return &Refusal{status, detail}
	}
}

func (c *Client) unavailable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("%w at %s: %w", ErrUnavailable, c.url, err)
}

func (c *Client) stranger(response *http.Response) error {
	return fmt.Errorf("%s answers %s, but not as Medusa's API would; check --url", c.url, response.Status)
}

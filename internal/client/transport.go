package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/medusa-scheduler/medusa/internal/rest"
)

// send makes one request and decodes its answer.
func send[Request, Response any](
	ctx context.Context, c *Client, endpoint rest.Endpoint[Request, Response], to target, body Request,
) (Response, error) {
	var answer Response
	response, err := open(ctx, c, endpoint, to, body)
	if err != nil {
		return answer, err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return answer, c.unavailable(ctx, err)
	}
	switch any(answer).(type) {
	case rest.None, rest.Null:
		return answer, nil
	}
	isObject := bytes.HasPrefix(bytes.TrimSpace(text), []byte("{"))
	if !isObject || json.Unmarshal(text, &answer) != nil {
		return answer, c.notMedusa(response)
	}
	return answer, nil
}

// ask is send for a request that has no body.
func ask[Response any](ctx context.Context, c *Client, endpoint rest.Endpoint[rest.None, Response], to target) (Response, error) {
	return send(ctx, c, endpoint, to, rest.None{})
}

// do is ask for an answer that says nothing.
func do[Response any](ctx context.Context, c *Client, endpoint rest.Endpoint[rest.None, Response], to target) error {
	_, err := ask(ctx, c, endpoint, to)
	return err
}

// list reads a collection page by page, up to limit items unless that is 0. It gives the first page with all the items
// in it. parts gives a page's items and the size of the whole collection.
func list[Page, Item any](
	ctx context.Context, c *Client, endpoint rest.Endpoint[rest.None, Page], to target, limit int,
	parts func(*Page) (items *[]Item, total int),
) (Page, error) {
	var whole Page
	all, _ := parts(&whole)
	for {
		size := rest.MaxPageSize
		if limit > 0 {
			size = min(size, limit-len(*all))
		}
		page, err := ask(ctx, c, endpoint, to.withNumber("limit", size).withNumber("offset", len(*all)))
		if err != nil {
			var none Page
			return none, err
		}
		items, total := parts(&page)
		if len(*all) == 0 {
			whole = page
		} else {
			*all = append(*all, *items...)
		}
		reachedLimit := limit > 0 && len(*all) >= limit
		if len(*items) == 0 || reachedLimit || len(*all) >= total {
			return whole, nil
		}
	}
}

// open makes a request, and gives its response if that is a success. The caller closes the body.
func open[Request, Response any](
	ctx context.Context, c *Client, endpoint rest.Endpoint[Request, Response], to target, body Request,
) (*http.Response, error) {
	var encoded bytes.Buffer
	if _, none := any(body).(rest.None); !none {
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false) // A conf is stored as it is sent.
		if err := encoder.Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, endpoint.Method, c.address+to.fill(endpoint.Path), &encoded)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	if c.Note != "" {
		request.Header.Set(rest.NoteHeader, url.PathEscape(c.Note))
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.unavailable(ctx, fmt.Errorf("%w; start it, or give its address with --url", errors.Unwrap(err)))
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer func() { _ = response.Body.Close() }()
		return nil, c.failure(ctx, response)
	}
	return response, nil
}

// stream hands the body of an answer to read as it arrives. An error from read means that the answer broke off.
func stream(ctx context.Context, c *Client, endpoint rest.Endpoint[rest.None, rest.Stream], to target, read func(io.Reader) error) error {
	response, err := open(ctx, c, endpoint, to, rest.None{})
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if err := read(response.Body); err != nil {
		return c.brokeOff(ctx, err)
	}
	return nil
}

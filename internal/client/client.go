// Package client is a typed client of the REST API, built on the endpoints and bodies of package rest.
//
// A Client has a group of methods for each subject, as in c.Runs().Get(ctx, run). A list reads page after page, until
// it has every item or as many as its limit. A failure is one of three kinds:
//
//   - a *Refusal, when the API says no;
//   - an error that wraps ErrUnavailable, when trying again may help;
//   - any other error, when the address is not that of Medusa's API or the context has ended.
package client

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/rest"
)

// answerTimeout bounds the wait for an answer to begin. A log may then stream for as long as its task runs.
const answerTimeout = time.Minute

// Client calls one web.
type Client struct {
	// Token is sent with each request.
	Token string
	// Note goes into the audit with each change.
	Note string

	address string
	http    *http.Client
}

// New makes a Client for the web at an address.
func New(address string) *Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = answerTimeout
	// A redirect would turn a change into a GET, which then seems to have succeeded.
	noRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{
		address: strings.TrimRight(address, "/"),
		http:    &http.Client{Transport: transport, CheckRedirect: noRedirect},
	}
}

// LogIn trades a password for the Token.
func (c *Client) LogIn(ctx context.Context, username, password string) error {
	answer, err := send(ctx, c, rest.LogIn, at(), rest.Login{Username: username, Password: password})
	c.Token = answer.Token
	return err
}

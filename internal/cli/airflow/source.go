package airflow

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/service"
)

const (
	// pageSize is what we ask for. Airflow gives up to its maximum_page_limit, which is 100 unless it was raised.
	pageSize       = 1000
	requestTimeout = 2 * time.Minute
	tries          = 6
)

// Login is how to get into Airflow. A Token or a Cookie takes the place of the name and the password.
type Login struct {
	Username, Password, Token string
	// Cookie is a Cookie header, or only the value of Airflow 2's cookie "session".
	Cookie string
}

func (l Login) cookieHeader() string {
	header := strings.TrimSpace(strings.TrimPrefix(l.Cookie, "Cookie:"))
	if header == "" || strings.Contains(strings.TrimRight(header, "="), "=") {
		return header
	}
	return "session=" + header
}

// Source reads one Airflow, and never changes it.
type Source struct {
	// Version is as Airflow gives it, such as 2.10.5.
	Version string
	major   int
	url     string
	login   Login
	http    *http.Client

	authorization atomic.Value
	// noBatches is set for an Airflow before 2.7, which lists task instances one run at a time.
	noBatches atomic.Bool
}

var pageOfAirflow = regexp.MustCompile(`(/(api/v[12]|home|dags))?/*$`)

// Connect finds out which Airflow is at an address, and logs in.
func Connect(ctx context.Context, address string, login Login) (*Source, error) {
	parsed, err := url.Parse(address)
	if err != nil || !cmdline.IsWebAddress(parsed) || cmdline.MayContainSecret(address) {
		return nil, errors.New("--from must look like https://airflow.example.com, with no login or query")
	}
	// A redirect leads to a login page, and could take the password elsewhere.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	parsed.Path = pageOfAirflow.ReplaceAllString(parsed.Path, "")
	s := &Source{url: parsed.String(), login: login, http: &http.Client{Timeout: requestTimeout, CheckRedirect: stay}}
	s.authorization.Store("")
	if login.Token != "" {
		s.authorization.Store("Bearer " + login.Token)
	}
	for _, major := range []int{3, 2} {
		s.major = major
		var answer struct{ Version string }
		err = s.once(ctx, http.MethodGet, s.root()+"/version", nil, &answer)
		if answer.Version != "" {
			s.Version = answer.Version
			return s, s.logIn(ctx)
		}
		if _, answered := errors.AsType[*client.Refusal](err); err != nil && !answered {
			return nil, err
		}
	}
	if s.login.Cookie != "" && s.isRefusedLogin(err) {
		return nil, s.loginRefusal()
	}
	if err == nil {
		err = errors.New("it gives no version")
	}
	return nil, fmt.Errorf("%s has neither Airflow 3's /api/v2 nor Airflow 2's /api/v1: %w", s.url, err)
}

// root gives the start of the API's paths: /api/v1 for Airflow 2, and /api/v2 for Airflow 3.
func (s *Source) root() string { return fmt.Sprint("/api/v", s.major-1) }

// pathOf joins names into a path in which each name stays one segment.
func pathOf(names ...string) string {
	return "/" + strings.Join(remote.Names(names, client.Escape), "/")
}

func (s *Source) logIn(ctx context.Context) error {
	err := s.authorize(ctx)
	if !s.isRefusedLogin(err) {
		return err
	}
	return s.loginRefusal()
}

// isRefusedLogin also takes a redirect for a refusal of a cookie, since that leads to the login page.
func (s *Source) isRefusedLogin(err error) bool {
	isSentToLogIn := s.login.Cookie != "" && client.Refused(err, http.StatusFound)
	return isSentToLogIn || client.Refused(err, http.StatusUnauthorized) || client.Refused(err, http.StatusForbidden)
}

func (s *Source) loginRefusal() error {
	advice := "check --airflow-username and MEDUSA_AIRFLOW_PASSWORD"
	switch {
	case s.login.Token != "":
		advice = "check MEDUSA_AIRFLOW_TOKEN"
	case s.login.Cookie != "":
		advice = "check MEDUSA_AIRFLOW_COOKIE, whose session may have ended"
	case s.major == 2:
		advice += ", and that its [api] auth_backends has airflow.api.auth.backend.basic_auth"
	}
	return fmt.Errorf("%s refuses the login; %s", s.url, advice)
}

// authorize sets the header Authorization for later requests, and tries it out.
func (s *Source) authorize(ctx context.Context) error {
	switch {
	case s.login.Token != "" || s.login.Cookie != "":
		// Every request has these already.
	case s.major == 2:
		s.authorization.Store("Basic " + base64.StdEncoding.EncodeToString([]byte(s.login.Username+":"+s.login.Password)))
	default:
		var answer rest.AccessToken
		login := rest.Login{Username: s.login.Username, Password: s.login.Password}
		if err := s.once(ctx, http.MethodPost, "/auth/token", login, &answer); err != nil {
			return err
		}
		s.authorization.Store("Bearer " + answer.Token)
	}
	return s.once(ctx, http.MethodGet, s.root()+"/dags?limit=1", nil, &struct{}{})
}

// call outlasts a restart of Airflow's server, a limit on requests, and the end of a token's life.
func (s *Source) call(ctx context.Context, method, path string, body, answer any) error {
	pause := 250 * time.Millisecond
	for try := 1; ; try++ {
		err := s.once(ctx, method, s.root()+path, body, answer)
		refusal, answered := errors.AsType[*client.Refusal](err)
		switch {
		case err == nil || try == tries || ctx.Err() != nil:
			return err
		case client.Refused(err, http.StatusUnauthorized), client.Refused(err, http.StatusFound):
			if err := s.logIn(ctx); err != nil {
				return err
			}
		case answered && refusal.Status == http.StatusInternalServerError && try > 1:
			return err // A repeated 500 mostly means a row that Airflow cannot show.
		case answered && refusal.Status < http.StatusInternalServerError && refusal.Status != http.StatusTooManyRequests:
			return err
		default:
			service.Sleep(ctx, pause)
		}
		pause *= 3
	}
}

func (s *Source) once(ctx context.Context, method, path string, body, answer any) error {
	var content []byte
	if body != nil {
		content, _ = json.Marshal(body) // Text and numbers always marshal.
	}
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, bytes.NewReader(content))
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if authorization := s.authorization.Load().(string); authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	if cookie := s.login.cookieHeader(); cookie != "" {
		request.Header.Set("Cookie", cookie)
	}
	response, err := s.http.Do(request)
	if err != nil {
		return fmt.Errorf("cannot reach Airflow at %s: %w", s.url, errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	return s.readAnswer(response, path, answer)
}

// readAnswer decodes a success into answer. Any other response gives a *client.Refusal.
func (s *Source) readAnswer(response *http.Response, path string, answer any) error {
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return fmt.Errorf("the answer of Airflow at %s broke off: %w", s.url, err)
	}
	path, _, _ = strings.Cut(path, "?")
	refusal := &client.Refusal{Status: response.StatusCode, Detail: fmt.Sprintf("Airflow answers %s to %s", response.Status, path)}
	if elsewhere := response.Header.Get("Location"); elsewhere != "" {
		refusal.Detail += fmt.Sprintf(", and redirects to %q; give the final address with --from", elsewhere)
		return refusal
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return refusal
	}
	if err := json.Unmarshal(content, answer); err != nil {
		refusal.Detail += ", but not with the JSON of its API"
		return refusal
	}
	return nil
}

// pages reads a collection to its end, whatever size Airflow gives its pages. It also gives Airflow's own count.
func pages[T any](key string, fetch func(offset int, answer any) error) (all []T, total int, err error) {
	for {
		var page map[string]json.RawMessage
		if err := fetch(len(all), &page); err != nil {
			return nil, 0, err
		}
		var items []T
		itemsErr := json.Unmarshal(page[key], &items)
		totalErr := json.Unmarshal(page["total_entries"], &total)
		if err := cmp.Or(itemsErr, totalErr); err != nil {
			return nil, 0, &client.Refusal{Detail: fmt.Sprintf("Airflow's list of %s cannot be read: %v", key, err)}
		}
		all = append(all, items...)
		if len(items) == 0 || len(all) >= total {
			return all, total, nil
		}
	}
}

// list reads a collection in an order that new items do not disturb.
func list[T any](ctx context.Context, s *Source, path, key, order string) ([]T, error) {
	all, _, err := pages[T](key, func(offset int, answer any) error {
		return s.call(ctx, http.MethodGet, fmt.Sprintf("%s?order_by=%s&limit=%d&offset=%d", path, order, pageSize, offset), nil, answer)
	})
	return all, err
}

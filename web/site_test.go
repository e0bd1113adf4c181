package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/secret"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
	"github.com/medusa-scheduler/medusa/web"
	"github.com/medusa-scheduler/medusa/web/auth"
)

const password = "correct horse"

// site is a web server on a real store. The test plays the scheduler and the workers.
type site struct {
	*testing.T
	store  *store.Store
	term   *termdb.Term
	key    *secret.Key
	broker broker.Broker
	// options are for the next replica.
	options auth.Options
	url     string
	token   string
	// stop shuts the server down, and gives what Run returned.
	stop     func() error
	deployID int64
	// observe sees every exchange.
	observe func(*reply)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func newSite(t *testing.T) *site {
	return newSiteAt(t, dialect.SQLite(filepath.Join(t.TempDir(), "medusa.db")))
}

func newSiteAt(t *testing.T, location dialect.Location) *site {
	s := &site{T: t, key: must(secret.NewKey("a key that is long enough")), broker: broker.NewMemory()}
	_, _, err := store.Migrate(t.Context(), location)
	s.check(err)
	s.store = must(store.Open(t.Context(), location, s.key)).AsSystem()
	t.Cleanup(func() { s.check(s.store.Close()) })
	s.term = must(s.store.Terms.Take(t.Context(), "test"))
	must(web.EnsureAdmin(t.Context(), s.store, password))
	s.url, s.stop = s.serve()
	s.token = s.want(201, "POST", "/auth/token", `{"username": "admin", "password": "`+password+`"}`).at("access_token")
	s.deploy(map[string]string{"etl.py": "# the code"})
	return s
}

// serve starts one more replica.
func (s *site) serve() (url string, stop func() error) {
	logger := slog.New(slog.NewTextHandler(s.Output(), nil))
	server := must(web.New(s.Context(), web.Config{Store: s.store, Broker: s.broker, Key: s.key, Options: s.options, Logger: logger}))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, cancel := context.WithCancel(s.Context())
	var err error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err = server.Run(ctx, listener)
	}()
	stop = func() error {
		cancel()
		<-ended
		return err
	}
	s.Cleanup(func() { s.check(stop()) })
	return "http://" + listener.Addr().String(), stop
}

type reply struct {
	*http.Response
	text string
}

var httpClient = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// open sends a request with the admin's token and pairs of header names and values.
func (s *site) open(method, path, body string, headers ...string) *http.Response {
	request := must(http.NewRequestWithContext(s.Context(), method, s.url+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+s.token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response := must(httpClient.Do(request))
	s.Cleanup(func() { _ = response.Body.Close() })
	return response
}

func (s *site) want(status int, method, path, body string, headers ...string) *reply {
	s.Helper()
	response := s.open(method, path, body, headers...)
	r := &reply{response, string(must(io.ReadAll(response.Body)))}
	if r.StatusCode != status {
		s.Fatalf("%s %s: got %d, want %d: %.500s", method, path, r.StatusCode, status, r.text)
	}
	if s.observe != nil {
		s.observe(r)
	}
	return r
}

func (s *site) get(path string, headers ...string) *reply {
	s.Helper()
	return s.want(200, "GET", path, "", headers...)
}

// at spells the value at a path such as "dags.0.dag_id". A * takes every item of a list.
func (r *reply) at(path string) string {
	var value any
	decoder := json.NewDecoder(strings.NewReader(r.text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return "not JSON: " + r.text
	}
	return spell(value, strings.Split(path, "."))
}

func spell(value any, path []string) string {
	if len(path) == 0 {
		return strings.ReplaceAll(fmt.Sprint(value), "<nil>", "null")
	}
	switch value := value.(type) {
	case map[string]any:
		if field, ok := value[path[0]]; ok {
			return spell(field, path[1:])
		}
	case []any:
		var items []string
		for i, item := range value {
			if path[0] == "*" || path[0] == strconv.Itoa(i) {
				items = append(items, spell(item, path[1:]))
			}
		}
		return strings.Join(items, " ")
	}
	return "no " + path[0]
}

// has checks pairs of a path and its value.
func (s *site) has(r *reply, pairs ...string) {
	s.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := r.at(pairs[i]); got != pairs[i+1] {
			s.Errorf("%s %s: %s is %.300q, want %.300q", r.Request.Method, r.Request.URL.RequestURI(), pairs[i], got, pairs[i+1])
		}
	}
}

func (s *site) mentions(r *reply, texts ...string) {
	s.Helper()
	for _, text := range texts {
		if !strings.Contains(r.text, text) {
			s.Errorf("%s %s lacks %q: %.2000s", r.Request.Method, r.Request.URL.RequestURI(), text, r.text)
		}
	}
}

// Package web is Medusa's HTTP server: the REST API, the UI, and the task API that pods call. It keeps no
// state of its own, so any number of replicas can share a database.
package web

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/netutil"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/secret"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/tasklog"
	"github.com/medusa-scheduler/medusa/web/api"
	"github.com/medusa-scheduler/medusa/web/auth"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
	"github.com/medusa-scheduler/medusa/web/taskapi"
	"github.com/medusa-scheduler/medusa/web/ui"
)

// shutdownGrace is how long requests in flight may take once the server is told to stop.
const shutdownGrace = 5 * time.Second

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Config is what a Server needs.
type Config struct {
	Store  *store.Store
	Broker broker.Broker
	Key    *secret.Key
	auth.Options
	// Webhook, if set, answers POST /webhook, and checks its callers itself.
	Webhook http.Handler
	// Ready, if set, is a further condition of /readyz.
	Ready func(context.Context) error
	// Logger is slog.Default() if nil.
	Logger *slog.Logger
}

// Server is the web component.
type Server struct {
	handler http.Handler
	routes  *routes
	logger  *slog.Logger
	// endStreams ends the responses that would otherwise never let a shutdown finish.
	endStreams context.CancelFunc
}

// routes remembers its patterns, so that a test can hold each to its roles.
type routes struct {
	http.ServeMux
	patterns []string
}

func (r *routes) Handle(pattern string, handler http.Handler) {
	r.patterns = append(r.patterns, pattern)
	r.ServeMux.Handle(pattern, handler)
}

func (r *routes) HandleFunc(pattern string, handler func(http.ResponseWriter, *http.Request)) {
	r.Handle(pattern, http.HandlerFunc(handler))
}

// New makes a Server. ctx bounds only this call.
func New(ctx context.Context, config Config) (*Server, error) {
	if config.Store == nil || config.Broker == nil || config.Key == nil {
		return nil, errors.New("the web needs a store, a broker and a key")
	}
	logger := cmp.Or(config.Logger, slog.Default())
	streams, endStreams := context.WithCancel(context.WithoutCancel(ctx))
	// The API and the pages must name a person in each call. A login has no person yet, and a task is no person.
	forPeople := config.Store.ForPeople()
	asSystem := config.Store.AsSystem()
	logins := auth.New(asSystem, config.Key, config.Options)
	mux := &routes{}
	api.Register(mux, api.Config{
		Store: forPeople, Broker: config.Broker, Auth: logins, Logs: tasklog.NewReader(forPeople, config.Key),
		Logger: logger, Stopping: streams.Done(),
	})
	(&taskapi.API{Store: asSystem, Broker: config.Broker, Key: config.Key, Logger: logger}).Register(mux)
	ui.Register(mux, ui.Config{Store: forPeople, Auth: logins, Logger: logger, Prefix: config.BaseURL.Path})
	service.Health(mux, func(ctx context.Context) error {
		if err := config.Store.Ping(ctx); err != nil {
			return err
		}
		if config.Ready == nil {
			return nil
		}
		return config.Ready(ctx)
	})
	if config.Webhook != nil {
		mux.Handle("POST /webhook", config.Webhook)
	}
	handler := protect(config.BaseURL, underPrefix(config.BaseURL.Path, mux))
	return &Server{handler: handler, routes: mux, logger: logger, endStreams: endStreams}, nil
}

// Patterns gives every route that the server has.
func (s *Server) Patterns() []string { return s.routes.patterns }

// underPrefix serves a path with the prefix or without, since some proxies remove it and pods never send it.
func underPrefix(prefix string, next http.Handler) http.Handler {
	stripped := http.StripPrefix(prefix, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == prefix:
			http.Redirect(w, r, prefix+"/", http.StatusFound)
		case strings.HasPrefix(r.URL.Path, prefix+"/"):
			stripped.ServeHTTP(w, r)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// protect refuses changes that another site's page asks for, and confines our own pages.
func protect(base url.URL, next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	// A proxy may change Host. With no base URL this adds nothing, and its error says only that.
	_ = origins.AddTrustedOrigin(base.Scheme + "://" + base.Host)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		if err := origins.Check(r); err != nil {
			message := i18n.Refusef("a page of another site asked for this change: %v", err).Text()
			edge.WriteError(w, r, &edge.Error{Status: http.StatusForbidden, Message: message})
			return
		}
		next.ServeHTTP(w, r)
	})
}

// Run serves until ctx ends, lets the requests in flight finish, and closes the listener.
func (s *Server) Run(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: s.handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.logger.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	// Clients leave half of the descriptors to the database and, in a standalone, to the tasks.
	limited := netutil.LimitListener(listener, service.MaxDescriptors()/2)
	go func() { failed <- server.Serve(limited) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	s.endStreams()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if err := server.Shutdown(grace); err != nil {
		return server.Close()
	}
	<-failed
	return nil
}

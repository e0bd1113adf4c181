// Package gitserver gives a test a real git repository, served on loopback over HTTP and SSH by git itself.
package gitserver

import (
	"crypto/rand"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// Branch is the repository's default branch.
const Branch = "main"

// Server is one repository, which starts with no commits and lasts until the test ends.
type Server struct {
	// URL needs Token as the password of any user. TokenURL holds it.
	URL, Token, TokenURL string
	// SSHURL needs the files SSHKey and KnownHosts.
	SSHURL, SSHKey, KnownHosts string
	// Bare is the repository that is served, and Work the clone in which commits are made.
	Bare, Work string

	t    testing.TB
	http *httptest.Server
	down atomic.Bool
}

// New starts a Server.
func New(t testing.TB) *Server {
	t.Helper()
	dir := t.TempDir()
	s := &Server{t: t, Token: rand.Text(), Bare: filepath.Join(dir, "dags.git"), Work: filepath.Join(dir, "work")}
	s.must(os.Mkdir(s.Work, 0o755))
	s.Git("init", "--bare", "--initial-branch", Branch, s.Bare)
	s.Git("init", "--initial-branch", Branch)
	s.serveHTTP(dir)
	s.serveSSH(dir)
	return s
}

// Down makes both ports drop every connection. They stay bound, so that nothing else can take them.
func (s *Server) Down() {
	s.down.Store(true)
	s.http.CloseClientConnections()
}

// Up ends Down.
func (s *Server) Up() { s.down.Store(false) }

func (s *Server) serveHTTP(root string) {
	program, err := exec.LookPath("git")
	s.must(err)
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: append(environment(), "GIT_PROJECT_ROOT="+root, "GIT_HTTP_EXPORT_ALL=1")}
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != s.Token {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			// It repeats what it was sent, so that tests can see whether a client passes that on.
			http.Error(w, "unknown token "+password, http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	s.http.Listener = gate{s.http.Listener, &s.down}
	s.http.Start()
	s.t.Cleanup(s.http.Close)
	s.URL = s.http.URL + "/" + filepath.Base(s.Bare)
	s.TokenURL = strings.Replace(s.URL, "://", "://git:"+s.Token+"@", 1)
}

// gate drops new connections while down is set.
type gate struct {
	net.Listener
	down *atomic.Bool
}

func (g gate) Accept() (net.Conn, error) {
	for {
		conn, err := g.Listener.Accept()
		if err != nil || !g.down.Load() {
			return conn, err
		}
		_ = conn.Close()
	}
}

// environment keeps the user's own git settings out.
func environment() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_CONFIG_COUNT=2", "GIT_CONFIG_KEY_0=gc.auto", "GIT_CONFIG_VALUE_0=0", "GIT_CONFIG_KEY_1=maintenance.auto", "GIT_CONFIG_VALUE_1=false",
		"GIT_AUTHOR_NAME=" + Author, "GIT_AUTHOR_EMAIL=ada@example.com", "GIT_COMMITTER_NAME=" + Author, "GIT_COMMITTER_EMAIL=ada@example.com",
	}
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Package etcdserver gives a test an etcd process of its own on loopback, to stop, wipe and compact.
package etcdserver

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/medusa-scheduler/medusa/test/testlog"
)

// Server is one etcd, which keeps its address and data from Stop to Start.
type Server struct {
	URL string

	t       testing.TB
	data    string
	flags   []string
	process *exec.Cmd
}

// New starts etcd with any further flags. With --cert-file among them, it serves TLS.
func New(t testing.TB, flags ...string) *Server {
	t.Helper()
	s := &Server{t: t, data: filepath.Join(t.TempDir(), "etcd")}
	scheme := "http://"
	if strings.Contains(strings.Join(flags, " "), "--cert-file") {
		scheme = "https://"
	}
	clients, peers := s.listen(), s.listen()
	s.must(errors.Join(clients.Close(), peers.Close()))
	s.URL = scheme + clients.Addr().String()
	peer := "http://" + peers.Addr().String()
	s.flags = append([]string{
		"--data-dir", s.data, "--listen-client-urls", s.URL, "--advertise-client-urls", s.URL, "--listen-peer-urls", peer,
		"--initial-advertise-peer-urls", peer, "--initial-cluster", "default=" + peer, "--heartbeat-interval", "20", "--election-timeout", "100",
	}, flags...)
	s.Start()
	t.Cleanup(s.Stop)
	return s
}

func (s *Server) listen() net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	return listener
}

// Start returns once etcd serves.
func (s *Server) Start() {
	s.t.Helper()
	log := testlog.New(s.t)
	s.process = exec.Command("etcd", s.flags...)
	s.process.Stderr = log
	s.must(s.process.Start())
	log.Await("ready to serve client requests")
}

// Stop kills etcd.
func (s *Server) Stop() {
	if s.process != nil && s.process.Process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
	}
	s.process = nil
}

// Wipe starts etcd again with no data.
func (s *Server) Wipe() {
	s.t.Helper()
	s.Stop()
	s.must(os.RemoveAll(s.data))
	s.Start()
}

// Client connects, without TLS or a user, until the test ends.
func (s *Server) Client() *clientv3.Client {
	s.t.Helper()
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{s.URL}, Logger: zap.NewNop()})
	s.must(err)
	s.t.Cleanup(func() { _ = client.Close() })
	return client
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

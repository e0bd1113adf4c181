// Package mailserver is an SMTP server for tests, on loopback.
package mailserver

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
)

// Server keeps what it is sent. It refuses for good any recipient named nobody.
type Server struct {
	// URI is that of a Connection to it.
	URI string

	mu       sync.Mutex
	busyFor  int
	received []string
}

// Start serves until the test ends. It turns the first busyFor mails away for now.
func Start(t testing.TB, busyFor int) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{URI: "smtp://sender:p%40ss@" + listener.Addr().String() + "?disable_tls=true&from_email=medusa%40example.com", busyFor: busyFor}
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &session{Server: s}, nil }))
	server.AllowInsecureAuth = true
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return s
}

// Received gives each mail: a line of its recipients, and then its text.
func (s *Server) Received() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.received
}

type session struct {
	*Server
	known bool
	to    []string
}

func (s *session) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		s.known = user == "sender" && password == "p@ss"
		return nil
	}), nil
}

func (s *session) Mail(string, *smtp.MailOptions) error {
	if !s.known {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	if strings.HasPrefix(to, "nobody@") {
		return &smtp.SMTPError{Code: 550, Message: "no such user"}
	}
	s.to = append(s.to, to)
	return nil
}

func (s *session) Data(message io.Reader) error {
	text, err := io.ReadAll(message)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.busyFor--
	if s.busyFor >= 0 {
		return &smtp.SMTPError{Code: 451, Message: "try later"}
	}
	s.received = append(s.received, strings.Join(s.to, ",")+"\n"+strings.ReplaceAll(string(text), "=\r\n", ""))
	return err
}

func (s *session) Reset()        { s.to = nil }
func (s *session) Logout() error { return nil }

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

// Server keeps what it is sent. It refuses for good any recipient named nobody, and for now the first
// mail to one named greylisted.
type Server struct {
	// URI is that of a Connection to it.
	URI string

	mu                       sync.Mutex
	busyFor                  int
	onlyLogin, hasGreylisted bool
	received                 []string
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

// OfferOnlyLogin has the server take no other mechanism than LOGIN, as Exchange does.
func (s *Server) OfferOnlyLogin() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onlyLogin = true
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

func (s *session) AuthMechanisms() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.onlyLogin {
		return []string{sasl.Login}
	}
	return []string{sasl.Plain}
}

// loginExchange is the server's side of the mechanism LOGIN.
type loginExchange struct {
	*session
	user string
}

func (l *loginExchange) Next(response []byte) (challenge []byte, done bool, err error) {
	switch {
	case response == nil:
		return []byte("Username:"), false, nil
	case l.user == "":
		l.user = string(response)
		return []byte("Password:"), false, nil
	}
	l.known = l.user == "sender" && string(response) == "p@ss"
	return nil, true, nil
}

func (s *session) Auth(mechanism string) (sasl.Server, error) {
	if mechanism != s.AuthMechanisms()[0] {
		return nil, smtp.ErrAuthUnknownMechanism
	}
	if mechanism == sasl.Login {
		return &loginExchange{session: s}, nil
	}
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
	s.mu.Lock()
	defer s.mu.Unlock()
	if strings.HasPrefix(to, "greylisted@") && !s.hasGreylisted {
		s.hasGreylisted = true
		return &smtp.SMTPError{Code: 450, Message: "try later"}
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

package mail

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	gomail "github.com/wneessen/go-mail"
)

// server is a Connection of the type smtp.
type server struct {
	Host     string      `json:"host"`
	Port     json.Number `json:"port"`
	Login    string      `json:"login"`
	Password string      `json:"password"`
	// Extra is an object, or its text.
	Extra json.RawMessage `json:"extra"`
	extra map[string]any
}

// parseServer reads a Connection's URI or JSON. It gives no error, because an error might quote a password.
func parseServer(text string) (*server, bool) {
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		return parseJSONServer(text)
	}
	return parseURIServer(text)
}

func parseJSONServer(text string) (*server, bool) {
	s := &server{extra: map[string]any{}}
	if err := json.Unmarshal([]byte(text), s); err != nil {
		return nil, false
	}
	extra := string(s.Extra)
	_ = json.Unmarshal(s.Extra, &extra) // This unquotes an extra that is text, and leaves any other as it is.
	if extra != "" && extra != "null" {
		if err := json.Unmarshal([]byte(extra), &s.extra); err != nil {
			return nil, false
		}
	}
	return s, s.Host != ""
}

func parseURIServer(text string) (*server, bool) {
	s := &server{extra: map[string]any{}}
	address, err := url.Parse(text)
	if err != nil {
		return nil, false
	}
	s.Host = address.Hostname()
	s.Port = json.Number(address.Port())
	s.Login = address.User.Username()
	s.Password, _ = address.User.Password()
	for name, values := range address.Query() {
		s.extra[name] = values[0]
	}
	if packed, found := s.extra["__extra__"].(string); found {
		if err := json.Unmarshal([]byte(packed), &s.extra); err != nil {
			return nil, false
		}
	}
	return s, s.Host != ""
}

func (s *server) text(name string) string {
	if value := s.extra[name]; value != nil {
		return fmt.Sprint(value)
	}
	return ""
}

func (s *server) flag(name string) bool {
	set, _ := strconv.ParseBool(s.text(name)) // anything else is false
	return set
}

// client encrypts from the start on port 465, and elsewhere insists on STARTTLS unless disable_tls is set.
func (s *server) client() (*gomail.Client, error) {
	port, err := strconv.Atoi(cmp.Or(string(s.Port), "25"))
	if err != nil {
		return nil, err
	}
	options := []gomail.Option{gomail.WithPort(port)}
	if port == gomail.DefaultPortSSL && !s.flag("disable_ssl") {
		options = append(options, gomail.WithSSL())
	} else if s.flag("disable_tls") {
		options = append(options, gomail.WithTLSPolicy(gomail.NoTLS))
	}
	if s.Login != "" {
		method := gomail.WithSMTPAuth(gomail.SMTPAuthAutoDiscover)
		if s.flag("disable_tls") {
			// Left to itself, the library uses neither of these without TLS. It still finds any other method.
			method = gomail.WithOpportunisticSMTPAuth(gomail.SMTPAuthPlainNoEnc, gomail.SMTPAuthLoginNoEnc)
		}
		options = append(options, method, gomail.WithUsername(s.Login), gomail.WithPassword(s.Password))
	}
	return gomail.NewClient(s.Host, options...)
}

package mail

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/test/mailserver"
)

func send(t *testing.T, connection string, mail flow.Mail) error {
	letter, err := Prepare(t.Context(), func(context.Context, string) (string, bool, error) { return connection, connection != "", nil }, mail)
	if err != nil {
		return err
	}
	return letter.Send(t.Context())
}

func TestAMailArrivesAndItsTextStaysText(t *testing.T) {
	server := mailserver.Start(t, 0)
	address, _ := url.Parse(server.URI)
	stored := fmt.Sprintf(`{"host": "127.0.0.1", "port": %s, "login": "sender", "password": "p@ss", "extra": "{\"disable_tls\": true}"}`, address.Port())
	for n, connection := range []string{server.URI, stored} {
		err := send(t, connection, flow.Mail{
			To: []string{"Ann <a@example.com>"}, BCC: []string{"b@example.com"}, Subject: "hi\r\nX-Own: 1", HTML: "<b>rows</b>",
			Headers: map[string]string{"X-Team": "x\r\nX-Own: 2"}, Files: []flow.Attachment{{Name: "r\r\nX-Own: 3.csv", Content: []byte("a,b")}},
		})
		if err != nil {
			t.Fatal(err)
		}
		got := server.Received()[n]
		if !strings.HasPrefix(got, "a@example.com,b@example.com\n") || !strings.Contains(got, "<b>rows</b>") || !strings.Contains(got, "YSxi") ||
			strings.Contains(got, "\nX-Own") || strings.Contains(got, "Bcc") {
			t.Fatal(got)
		}
	}
}

func TestWhichFailuresAreFinal(t *testing.T) {
	server, to := mailserver.Start(t, 1), []string{"a@example.com"}
	if err := send(t, server.URI, flow.Mail{To: to}); err == nil || errors.Is(err, ErrRefused) {
		t.Errorf("a busy server gave %v", err)
	}
	if err := send(t, server.URI, flow.Mail{To: []string{"nobody@example.com"}}); !errors.Is(err, ErrRefused) {
		t.Errorf("an unknown recipient gave %v", err)
	}
	if err := send(t, strings.Replace(server.URI, "disable_tls", "x", 1), flow.Mail{To: to}); err == nil {
		t.Error("a password went over a plain connection unasked")
	}
	for want, err := range map[string]error{
		"connections add": send(t, "", flow.Mail{To: to}),
		"names a host":    send(t, "smtp://u:secret%@", flow.Mail{To: to}),
		"no recipient":    send(t, server.URI, flow.Mail{}),
		"not an address":  send(t, server.URI, flow.Mail{To: []string{"not an address"}}),
		"limit":           send(t, server.URI, flow.Mail{To: to, HTML: strings.Repeat("x", flow.MaxMailBytes+1)}),
	} {
		if !errors.Is(err, flow.ErrInvalid) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAServerThatOffersOnlyLogin(t *testing.T) {
	server := mailserver.Start(t, 0)
	server.OfferOnlyLogin()
	if err := send(t, server.URI, flow.Mail{To: []string{"a@example.com"}}); err != nil || len(server.Received()) != 1 {
		t.Errorf("%d mails came, with the error %v", len(server.Received()), err)
	}
}

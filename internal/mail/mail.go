// Package mail sends a flow.Mail through the SMTP server that a Connection names.
package mail

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	netmail "net/mail"
	"regexp"
	"slices"

	gomail "github.com/wneessen/go-mail"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// DefaultConnection names the server of a mail that names none.
const DefaultConnection = "smtp_default"

var headerName = regexp.MustCompile(`^[!-9;-~]+$`)

// Connections finds a Connection's URI or JSON.
type Connections func(ctx context.Context, id string) (text string, found bool, err error)

// Letter is a mail that is ready to be sent.
type Letter struct {
	client  *gomail.Client
	message *gomail.Msg
	// pending has the recipients as the envelope spells them.
	pending []string
	// misspelt has an error for each recipient that is no address.
	misspelt []error
}

// Prepare checks a mail and its server's settings, and connects to nothing. A fault of either is flow.ErrInvalid.
func Prepare(ctx context.Context, connections Connections, mail flow.Mail) (*Letter, error) {
	id := cmp.Or(mail.Connection, DefaultConnection)
	text, found, err := connections(ctx, id)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, flow.Invalidf(
			"there is no mail server; add one with `medusa connections add %s --conn-uri smtp://USER:PASSWORD@HOST:587`", id)
	}
	server, ok := parseServer(text)
	if !ok {
		return nil, flow.Invalidf("the Connection %q must be a URI or a JSON object that names a host", id)
	}
	letter := &Letter{}
	letter.client, err = server.client()
	if err != nil {
		return nil, flow.Invalidf("the Connection %q: %v", id, err)
	}
	mail.From = cmp.Or(mail.From, server.text("from_email"), "medusa@localhost")
	if err := letter.fill(mail); err != nil {
		return nil, flow.Invalidf("the mail %q: %v", mail.Subject, err)
	}
	return letter, nil
}

// fill leaves out a recipient that is no address, so that the others still get the mail.
func (l *Letter) fill(mail flow.Mail) (err error) {
	for _, recipients := range []*[]string{&mail.To, &mail.CC, &mail.BCC} {
		*recipients = l.addressesAmong(*recipients)
	}
	l.message, err = compose(mail)
	if err != nil {
		return errors.Join(append(l.misspelt, err)...)
	}
	l.pending = mail.Pending
	if len(l.pending) > 0 {
		return nil
	}
	all, err := l.message.GetRecipients()
	for _, recipient := range all {
		if !slices.Contains(l.pending, recipient) {
			l.pending = append(l.pending, recipient)
		}
	}
	return err
}

func (l *Letter) addressesAmong(recipients []string) (addresses []string) {
	for _, recipient := range recipients {
		if _, err := netmail.ParseAddress(recipient); err != nil {
			l.misspelt = append(l.misspelt, fmt.Errorf("%q is no address: %w", recipient, err))
			continue
		}
		addresses = append(addresses, recipient)
	}
	return addresses
}

func compose(mail flow.Mail) (*gomail.Msg, error) {
	size := len(mail.HTML)
	for _, file := range mail.Files {
		size += len(file.Content)
	}
	message := gomail.NewMsg()
	for name, value := range mail.Headers {
		if !headerName.MatchString(name) {
			return nil, fmt.Errorf("%q is not the name of a header", name)
		}
		message.SetGenHeader(gomail.Header(name), value)
	}
	if size > flow.MaxMailBytes {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d; send a link instead", size, flow.MaxMailBytes)
	}
	if len(mail.To)+len(mail.CC)+len(mail.BCC) == 0 {
		return nil, errors.New("it has no recipient")
	}
	if err := setAddresses(message, mail); err != nil {
		return nil, err
	}
	message.Subject(mail.Subject)
	message.SetBodyString(gomail.TypeTextHTML, mail.HTML)
	for _, file := range mail.Files {
		if err := message.AttachReader(file.Name, bytes.NewReader(file.Content)); err != nil {
			return nil, err
		}
	}
	return message, nil
}

func setAddresses(message *gomail.Msg, mail flow.Mail) error {
	if err := message.From(mail.From); err != nil {
		return err
	}
	if err := message.To(mail.To...); err != nil {
		return err
	}
	if err := message.Cc(mail.CC...); err != nil {
		return err
	}
	return message.Bcc(mail.BCC...)
}

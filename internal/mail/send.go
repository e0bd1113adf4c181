package mail

import (
	"context"
	"errors"
	"fmt"
	"net/textproto"
	"slices"
	"strings"
	"time"

	"github.com/wneessen/go-mail/smtp"
)

// ErrRefused means that nobody who still lacks the mail will ever get it.
var ErrRefused = errors.New("the mail server refused it")

// Send hands the letter to its server, for each recipient whom the server takes. It fails if anybody is left without it.
func (l *Letter) Send(ctx context.Context) error {
	failures := slices.Clone(l.misspelt)
	err := l.converse(ctx, func(recipient string, refusal error) {
		failures = append(failures, fmt.Errorf("%s: %w", recipient, refusal))
	})
	if err != nil && strings.Contains(err.Error(), "does not support STARTTLS") { // the library has no type for it
		return fmt.Errorf("%w; a server without TLS needs ?disable_tls=true in its Connection", err)
	}
	failure := errors.Join(append(failures, err)...)
	if failure != nil && len(l.pending) == 0 {
		return fmt.Errorf("%w: %w", ErrRefused, failure)
	}
	return failure
}

// Pending gives the recipients who lack the mail, and for whom another try may succeed.
func (l *Letter) Pending() []string { return l.pending }

// converse speaks SMTP itself, because the library gives a mail to nobody if one recipient is refused.
func (l *Letter) converse(ctx context.Context, refused func(recipient string, refusal error)) error {
	server, err := l.client.DialToSMTPClientWithContext(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = server.Close() }()
	if deadline, isSet := ctx.Deadline(); isSet {
		_ = server.UpdateDeadline(time.Until(deadline)) // On a closed connection the next command fails too.
	}
	sender, err := l.message.GetSender(false)
	if err != nil {
		return err
	}
	if err := server.Mail(sender); err != nil {
		return l.settleIfFinal(err, l.pending...)
	}
	var accepted []string
	for _, recipient := range slices.Clone(l.pending) {
		if err := server.Rcpt(recipient); err != nil {
			refused(recipient, l.settleIfFinal(err, recipient))
		} else {
			accepted = append(accepted, recipient)
		}
	}
	if len(accepted) > 0 {
		if err := l.writeTo(server); err != nil {
			return l.settleIfFinal(err, accepted...)
		}
		l.settle(accepted...)
	}
	_ = server.Quit() // The server has the mail, so a fault in parting no longer matters.
	return nil
}

func (l *Letter) writeTo(server *smtp.Client) error {
	data, err := server.Data()
	if err != nil {
		return err
	}
	if _, err := l.message.WriteTo(data); err != nil {
		return err
	}
	return data.Close()
}

func (l *Letter) settle(recipients ...string) {
	isSettled := func(recipient string) bool { return slices.Contains(recipients, recipient) }
	l.pending = slices.DeleteFunc(slices.Clone(l.pending), isSettled)
}

// settleIfFinal gives up on some recipients if the server's answer is a permanent refusal. It gives that answer back.
func (l *Letter) settleIfFinal(err error, recipients ...string) error {
	const firstPermanentCode = 500
	if answer, ok := errors.AsType[*textproto.Error](err); ok && answer.Code >= firstPermanentCode {
		l.settle(recipients...)
	}
	return err
}

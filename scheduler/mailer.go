package scheduler

import (
	"context"
	"errors"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/mail"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/store/outboxdb"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
	"github.com/medusa-scheduler/medusa/internal/taskhost"
)

const (
	// mailPatience is how long a mail is tried, so that a server that is set up late gets no flood of old alerts.
	mailPatience     = 24 * time.Hour
	longestMailPause = 10 * time.Minute
	mailTimeout      = time.Minute
)

// mailer sends the mails of the outbox. It has a goroutine of its own, because a mail server can be slow.
type mailer struct {
	*Config
	term *termdb.Term
	bell service.Bell
}

func (m *mailer) run(ctx context.Context, database *service.Outage) {
	server := &service.Outage{Logger: m.Logger, Job: "send mail"}
	service.Every(ctx, m.SweepInterval, m.bell, func() {
		for ctx.Err() == nil {
			wasDue, err := m.sendOne(ctx, server)
			if err != nil {
				database.Note(ctx, err)
			}
			if err != nil || !wasDue {
				return
			}
		}
	})
}

// sendOne reports whether a mail was due. Its error is the database's. It notes the mail server's errors in server.
func (m *mailer) sendOne(ctx context.Context, server *service.Outage) (wasDue bool, err error) {
	effect, message, failure := m.Store.Outbox.DueMail(ctx)
	if effect == nil {
		return false, failure
	}
	if failure == nil {
		// A deposed leader must not send a mail that its successor will send too.
		if err := m.term.Heartbeat(ctx); err != nil {
			return false, err
		}
		failure = m.send(ctx, &message)
	}
	m.Metrics.Effect(outboxdb.EffectMail, failure == nil)
	server.Note(ctx, failure)
	if failure != nil {
		isFinal := errors.Is(failure, mail.ErrRefused) || errors.Is(failure, sqldb.ErrUnreadable)
		if !isFinal && flow.Now().Sub(effect.CreatedAt) < mailPatience {
			pause := min(m.SweepInterval<<min(effect.Tries, 16), longestMailPause)
			return true, m.term.PostponeMail(ctx, effect.ID, message, flow.Now().Add(pause))
		}
		m.Logger.Error("giving up on a mail", "to", message.To, "error", failure)
	}
	return true, m.term.CompleteEffects(ctx, []int64{effect.ID})
}

// send notes in the message who still lacks it.
func (m *mailer) send(ctx context.Context, message *flow.Mail) error {
	ctx, cancel := context.WithTimeout(ctx, mailTimeout)
	defer cancel()
	letter, err := mail.Prepare(ctx, taskhost.Settings{Store: m.Store}.Connection, *message)
	if err != nil {
		return err
	}
	err = letter.Send(ctx)
	message.Pending = letter.Pending()
	return err
}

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

// mailer sends the mails of the outbox, apart from all else since a server can be slow.
type mailer struct {
	*Config
	term *termdb.Term
	bell service.Bell
}

func (m *mailer) run(ctx context.Context, database *service.Outage) {
	server := &service.Outage{Logger: m.Logger, Job: "send mail"}
	service.Every(ctx, m.SweepInterval, m.bell, func() {
		for more := true; more && ctx.Err() == nil; {
			var err error
			more, err = m.sendOne(ctx, server)
			if err != nil {
				database.Note(ctx, err)
				return
			}
		}
	})
}

// sendOne reports whether a mail was due. Its error is the database's.
func (m *mailer) sendOne(ctx context.Context, server *service.Outage) (bool, error) {
	effect, message, err := m.Store.Outbox.DueMail(ctx)
	if effect == nil {
		return false, err
	}
	if err == nil {
		err = m.term.Heartbeat(ctx)
		if err != nil { // a deposed leader must not send what its successor will
			return false, err
		}
		err = m.send(ctx, message)
	}
	m.Metrics.Effect(outboxdb.EffectMail, err == nil)
	server.Note(ctx, err)
	if err != nil {
		if !errors.Is(err, mail.ErrRefused) && !errors.Is(err, sqldb.ErrUnreadable) && flow.Now().Sub(effect.CreatedAt) < mailPatience {
			pause := min(m.SweepInterval<<min(effect.Tries, 16), longestMailPause)
			return true, m.term.PostponeEffect(ctx, effect.ID, flow.Now().Add(pause))
		}
		m.Logger.Error("giving up on a mail", "to", message.To, "error", err)
	}
	return true, m.term.CompleteEffects(ctx, []int64{effect.ID})
}

func (m *mailer) send(ctx context.Context, message flow.Mail) error {
	ctx, cancel := context.WithTimeout(ctx, mailTimeout)
	defer cancel()
	letter, err := mail.Prepare(ctx, taskhost.Settings{Store: m.Store}.Connection, message)
	if err != nil {
		return err
	}
	return letter.Send(ctx)
}

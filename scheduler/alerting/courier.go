package alerting

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/alert"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/mail"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/store/outboxdb"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
	"github.com/medusa-scheduler/medusa/internal/taskhost"
)

const (
	// A message is tried for patience, since a wrong secret or URL may be mended meanwhile.
	patience, longestPause = 24 * time.Hour, 5 * time.Minute
	// parting is how long a leader that stops waits for the answer to a message, which its successor would send again.
	parting = 2 * time.Second
)

var errNoRoute = errors.New("no route leads there any more")

// courier sends the messages of one receiver, one at a time.
type courier struct {
	Config
	name             string
	bell             service.Bell
	database, outage *service.Outage
}

func newCourier(config Config, name string, database *service.Outage) *courier {
	config.Logger = config.Logger.With("receiver", name)
	return &courier{config, name, service.NewBell(), database, &service.Outage{Logger: config.Logger, Job: "send alerts"}}
}

func (c *courier) run(ctx context.Context) {
	finishing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(parting, cancel) })()
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.bell:
		}
		for more := true; more && ctx.Err() == nil; {
			var rest time.Duration
			var err error
			more, rest, err = c.sendOne(finishing)
			if err != nil {
				c.database.Note(ctx, err)
				more = false
			}
			service.Sleep(ctx, rest)
		}
	}
}

// sendOne reports whether a message was due, and how long the receiver is then left alone. Its error is the database's.
func (c *courier) sendOne(ctx context.Context) (due bool, rest time.Duration, err error) {
	var message alert.Message
	effect, failure := c.Store.Outbox.DueAlert(ctx, c.name, &message)
	if effect == nil {
		return false, 0, failure
	}
	at := slices.IndexFunc(c.Routes.Receivers, func(receiver *alert.Receiver) bool { return receiver.Name == c.name })
	if at < 0 {
		failure = errNoRoute
	} else if failure == nil {
		if err := c.Term.Heartbeat(ctx); err != nil { // a deposed leader must not send what its successor will
			return false, 0, err
		}
		rest, failure = c.Routes.Receivers[at].Send(ctx, taskhost.Settings{Store: c.Store}.Connection, &message)
	}
	c.Metrics.Effect(outboxdb.EffectAlert, failure == nil)
	hopeless := errors.Is(failure, errNoRoute) || errors.Is(failure, mail.ErrRefused) || errors.Is(failure, sqldb.ErrUnreadable)
	if failure != nil && (hopeless || flow.Now().Sub(effect.CreatedAt) > patience) {
		c.Logger.Error("giving up on an alert", "title", message.Title, "error", failure)
	} else if c.outage.Note(ctx, failure); failure != nil {
		pause := max(rest, min(c.Interval<<min(effect.Tries, 16), longestPause))
		return true, max(rest, c.Interval), c.Term.PostponeEffect(ctx, effect.ID, flow.Now().Add(pause))
	}
	// Giving up here would have it sent again.
	deposed := func(err error) bool { return errors.Is(err, termdb.ErrDeposed) }
	return true, rest, c.database.Insist(ctx, deposed, func() error { return c.Term.CompleteEffects(ctx, []int64{effect.ID}) })
}

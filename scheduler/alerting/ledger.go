package alerting

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/alert"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/outboxdb"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
)

// memory is how long a cause in a run is known to have been told.
const memory = 7 * 24 * time.Hour

// key names a cause or a series, in a length that the store takes.
type key string

func keyOf(kind alert.Kind, parts ...any) key {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", parts))
	return key(fmt.Sprintf("%s/%x", kind, sum[:16]))
}

func (k key) at(receiver *alert.Receiver) string {
	sum := sha256.Sum256([]byte(receiver.Name))
	return fmt.Sprintf("%s/%x", k, sum[:16])
}

// ledger holds the store's records of who has been told of what, by name.
type ledger map[string]*time.Time

func readLedger(ctx context.Context, s *store.Store) (ledger, error) {
	all, err := s.Outbox.SentAlerts(ctx)
	if err != nil {
		return nil, err
	}
	l := make(ledger, len(all))
	for _, told := range all {
		l[told.Name] = told.ExpiresAt
	}
	return l, nil
}

func (l ledger) has(name string) bool {
	expiry, found := l[name]
	return found && (expiry == nil || expiry.After(flow.Now()))
}

// ended gives the records of one kind whose causes are not among those that stand, and any that have expired.
func (l ledger) ended(kind alert.Kind, standing map[key]bool) (names []string) {
	for name, expiry := range l {
		if expiry != nil && !l.has(name) || strings.HasPrefix(name, string(kind)+"/") && !standing[key(name[:strings.LastIndexByte(name, '/')])] {
			names = append(names, name)
		}
	}
	return names
}

// finding is something that is wrong, traced to its cause. Subject is what its message is written from.
type finding[Subject any] struct {
	subject Subject
	// kind and audience choose the receivers. They are of the thing that is wrong, which may be far below its cause.
	kind     alert.Kind
	audience alert.Audience
	// cause is told to a receiver once, and not at all if it has been told of coveredBy.
	cause, coveredBy key
	// Findings of one series share a message.
	series key
	// stands is set for a cause that is remembered until it is over. Of any other, a series gets one message in each Repeat.
	stands bool
	// putOff is set by tell, if a receiver has yet to hear of it.
	putOff time.Time
}

// tell adds to telling the messages that findings call for. write gets the subjects of one series.
func tell[Subject any](a *alerter, telling *termdb.AlertBatch, findings []*finding[Subject], write func([]Subject) alert.Message) {
	now := flow.Now()
	record := func(name string, expiry *time.Time) {
		a.told[name] = expiry
		telling.Sent = append(telling.Sent, outboxdb.SentAlert{Name: name, ExpiresAt: expiry})
	}
	for _, receiver := range a.Routes.Receivers {
		var order []key
		series, fresh := map[key][]Subject{}, map[key]bool{}
		for _, f := range findings {
			if !receiver.Wants(f.kind, f.audience) {
				continue
			}
			switch cause, quiet := f.cause.at(receiver), f.series.at(receiver); {
			case fresh[f.cause]:
				series[f.series] = append(series[f.series], f.subject)
			case a.told.has(cause) || a.told.has(f.coveredBy.at(receiver)):
			case !f.stands && series[f.series] == nil && a.told.has(quiet):
				if until := *a.told[quiet]; f.putOff.IsZero() || until.Before(f.putOff) {
					f.putOff = until
				}
			default:
				expiry := new(now.Add(memory))
				if f.stands {
					expiry = nil
				} else if series[f.series] == nil {
					record(quiet, new(now.Add(a.Routes.Repeat)))
				}
				record(cause, expiry)
				if series[f.series] == nil {
					order = append(order, f.series)
				}
				series[f.series] = append(series[f.series], f.subject)
				fresh[f.cause] = true
			}
		}
		for _, name := range order {
			message := write(series[name])
			message.ID, message.Time = rand.Text(), now
			telling.Alerts = append(telling.Alerts, outboxdb.Alert{Receiver: receiver.Name, Message: message})
		}
	}
}

// tellStanding tells of causes of one kind that last, and forgets those that are over.
func tellStanding[Subject any](ctx context.Context, a *alerter, kind alert.Kind, standing map[key]bool, findings []*finding[Subject], write func([]Subject) alert.Message) error {
	telling := &termdb.AlertBatch{Forgotten: a.told.ended(kind, standing)}
	for _, name := range telling.Forgotten {
		delete(a.told, name)
	}
	tell(a, telling, findings, write)
	return a.Term.PutAlerts(ctx, telling)
}

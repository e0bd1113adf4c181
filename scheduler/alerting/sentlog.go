package alerting

import (
	"context"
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

// rememberFor is how long the sent log keeps a cause that lies in a run.
const rememberFor = 7 * 24 * time.Hour

// key names a cause or a series, in a length that the store takes.
type key string

func keyOf(kind alert.Kind, parts ...any) key {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", parts))
	return key(fmt.Sprintf("%s/%x", kind, sum[:16]))
}

// recordName names the record which says that a receiver has been told of the key.
func (k key) recordName(receiver *alert.Receiver) string {
	sum := sha256.Sum256([]byte(receiver.Name))
	return fmt.Sprintf("%s/%x", k, sum[:16])
}

// sentLog is a copy of the store's records of who has been told of what. It gives the expiry of each record by its
// name. The record of a lasting cause has no expiry.
type sentLog map[string]*time.Time

func readSentLog(ctx context.Context, s *store.Store) (sentLog, error) {
	records, err := s.Outbox.SentAlerts(ctx)
	if err != nil {
		return nil, err
	}
	l := make(sentLog, len(records))
	for _, record := range records {
		l[record.Name] = record.ExpiresAt
	}
	return l, nil
}

// has says whether there is such a record, and it has not expired.
func (l sentLog) has(name string) bool {
	expiry, found := l[name]
	return found && (expiry == nil || expiry.After(flow.Now()))
}

// add notes a record here, and in the batch that will store it.
func (l sentLog) add(batch *termdb.AlertBatch, name string, expiry *time.Time) {
	l[name] = expiry
	batch.Sent = append(batch.Sent, outboxdb.SentAlert{Name: name, ExpiresAt: expiry})
}

// obsolete names the records that have expired, and the records of one kind whose causes are not among the current ones.
func (l sentLog) obsolete(kind alert.Kind, current map[key]bool) (names []string) {
	for name := range l {
		isOfKind := strings.HasPrefix(name, string(kind)+"/")
		isOver := isOfKind && !current[key(name[:strings.LastIndexByte(name, '/')])]
		if isOver || !l.has(name) {
			names = append(names, name)
		}
	}
	return names
}

package broker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	dialTimeout     = 10 * time.Second
	hangUpTimeout   = time.Second
	firstRetryDelay = 50 * time.Millisecond
	maxRetryDelay   = 3 * time.Second
)

// session is a pair of connections that live and die together. There are two because a server that is
// short of memory stops reading from any connection that publishes, acknowledgements included.
type session struct {
	publishing, consuming *amqp.Connection
}

func (s *session) broken() bool { return s.publishing.IsClosed() || s.consuming.IsClosed() }

// link keeps a session open, and knows what is wrong with it.
type link struct {
	nodes []node
	// server lists the nodes' addresses, without the login.
	server string
	logger *slog.Logger

	mu      sync.Mutex
	session *session
	// changed is closed and replaced whenever session is.
	changed chan struct{}
	down    error
	blocked error
	// refused holds, by activity, what the server turned down on a working connection.
	refused map[string]error
}

var errConnecting = errors.New("not connected yet")

func newLink(address string, logger *slog.Logger) (*link, error) {
	nodes, err := parseNodes(address)
	if err != nil {
		return nil, err
	}
	var servers []string
	for _, node := range nodes {
		servers = append(servers, node.server)
	}
	server := strings.Join(servers, ",")
	return &link{
		nodes: nodes, server: server, logger: logger.With("server", server),
		changed: make(chan struct{}), down: errConnecting, refused: map[string]error{},
	}, nil
}

// run is the only place that dials.
func (l *link) run(ctx context.Context) {
	var retry backoff
	for ctx.Err() == nil {
		err := l.runSession(ctx)
		if ctx.Err() != nil {
			break
		}
		before := l.set(nil, err)
		isFirstFailure := before == nil || errors.Is(before, errConnecting)
		if isFirstFailure || isBadLogin(before) != isBadLogin(err) {
			if isBadLogin(err) {
				l.logger.Error("RabbitMQ refuses the login; check the user, password and virtual host in the broker's URL", "error", err)
			} else {
				l.logger.Warn("cannot reach RabbitMQ; trying again until it answers", "error", err)
			}
		}
		retry.wait(ctx)
	}
	_ = l.set(nil, errors.New("closed"))
}

// runSession opens a session, and returns when the session is lost or ctx ends.
func (l *link) runSession(ctx context.Context) error {
	publishing, node, err := dialAny(ctx, l.nodes, "medusa publisher")
	if err != nil {
		return err
	}
	defer hangUp(publishing)
	consuming, err := node.dial(ctx, "medusa consumer")
	if err != nil {
		return err
	}
	defer hangUp(consuming)

	publishingClosed := publishing.NotifyClose(make(chan *amqp.Error, 1))
	consumingClosed := consuming.NotifyClose(make(chan *amqp.Error, 1))
	alarms := publishing.NotifyBlocked(make(chan amqp.Blocking, 8))
	before := l.set(&session{publishing, consuming}, nil)
	if !errors.Is(before, errConnecting) {
		l.logger.Info("RabbitMQ is back")
	}
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case reason := <-publishingClosed:
			return lostError(reason)
		case reason := <-consumingClosed:
			return lostError(reason)
		case alarm, open := <-alarms:
			if !open {
				alarms = nil
			}
			l.setAlarm(alarm)
		}
	}
}

// set records the current session, or why there is none. It gives the reason that was recorded before.
func (l *link) set(s *session, down error) (before error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.changed)
	before = l.down
	l.session = s
	l.down = down
	l.blocked = nil
	l.changed = make(chan struct{})
	return before
}

func (l *link) setAlarm(alarm amqp.Blocking) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.blocked = nil
	if alarm.Active {
		l.blocked = fmt.Errorf("it takes no messages: %s", alarm.Reason)
		l.logger.Warn("RabbitMQ takes no messages until its alarm clears", "reason", alarm.Reason)
	}
}

func (l *link) isBlocked() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.blocked != nil
}

// report records how an activity fared, and logs the first refusal of a series.
func (l *link) report(activity string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		delete(l.refused, activity)
		return
	}
	if l.refused[activity] == nil {
		l.logger.Error("RabbitMQ refuses a request", "request", activity, "error", err)
	}
	l.refused[activity] = fmt.Errorf("cannot %s: %w", activity, err)
}

func (l *link) health() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	problems := []error{l.down, l.blocked}
	for _, err := range l.refused {
		problems = append(problems, err)
	}
	for _, err := range problems {
		if err != nil {
			return fmt.Errorf("RabbitMQ at %s: %w", l.server, err)
		}
	}
	return nil
}

// keep runs an activity on the current session, and again whenever it returns, until ctx ends.
func (l *link) keep(ctx context.Context, activity string, work func(*session) error) {
	defer l.report(activity, nil)
	var retry backoff
	for ctx.Err() == nil {
		l.mu.Lock()
		s, changed := l.session, l.changed
		l.mu.Unlock()
		if s == nil || s.broken() {
			select {
			case <-changed:
			case <-ctx.Done():
			}
			continue
		}
		err := work(s)
		if isRefusal(err) && !s.broken() {
			l.report(activity, err)
		}
		retry.wait(ctx)
	}
}

func hangUp(conn *amqp.Connection) { _ = conn.CloseDeadline(time.Now().Add(hangUpTimeout)) }

func lostError(reason *amqp.Error) error {
	if reason == nil {
		return errors.New("the connection was lost")
	}
	return fmt.Errorf("the connection was lost: %s", reason.Reason)
}

func isBadLogin(err error) bool {
	return errors.Is(err, amqp.ErrCredentials) || errors.Is(err, amqp.ErrVhost) || errors.Is(err, amqp.ErrSASL)
}

func isRefusal(err error) bool {
	refusal, ok := errors.AsType[*amqp.Error](err)
	return ok && refusal.Server
}

// backoff doubles the pause between tries, and starts afresh after a quiet spell.
type backoff struct {
	delay time.Duration
	last  time.Time
}

func (b *backoff) wait(ctx context.Context) {
	if time.Since(b.last) > maxRetryDelay {
		b.delay = firstRetryDelay
	}
	select {
	case <-time.After(b.delay/2 + rand.N(b.delay/2)):
	case <-ctx.Done():
	}
	b.delay = min(2*b.delay, maxRetryDelay)
	b.last = time.Now()
}

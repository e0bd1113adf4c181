package leader

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/medusa-scheduler/medusa/internal/service"
)

const (
	// retryPause is the wait after a request that failed.
	retryPause = 200 * time.Millisecond
	// maxHandshake is how long one server gets. One that is starting can take a connection and never answer.
	maxHandshake = 5 * time.Second
)

var errExpired = errors.New("the ZooKeeper session expired")

// session is a client that lives for one ZooKeeper session. It moves between servers, but is kept from
// opening a second session, as the library would by itself.
type session struct {
	z    *ZooKeeper
	conn *zk.Conn
	// ctx ends with the session. released is closed once the server has been told so, or is known to be out of reach.
	ctx      context.Context
	end      context.CancelCauseFunc
	released chan struct{}
	began    time.Time
	granted  atomic.Int64 // the timeout that the server chose
	expired  atomic.Bool

	// The rest belongs to the library's connecting goroutine.
	next, tries int
	linked      bool
	failure     error
	handshake   *time.Timer
	// unlinked ends a session that has had no server for its timeout. A server whose data was wiped refuses
	// the old client for good, and never says that it has expired.
	unlinked *time.Timer
}

func (z *ZooKeeper) openSession() *session {
	s := &session{z: z, released: make(chan struct{}), next: rand.IntN(len(z.servers))}
	s.ctx, s.end = context.WithCancelCause(z.ctx)
	s.granted.Store(int64(z.config.Timeout))
	s.unlinked = time.AfterFunc(z.config.Timeout, func() {
		err := fmt.Errorf("ZooKeeper has not answered for %s", s.timeout())
		z.noteReach(s, err)
		s.end(err)
	})
	// Connect fails only for an empty list, or if Init does.
	s.conn, _, _ = zk.Connect(z.servers, z.config.Timeout,
		zk.WithHostProvider(s), zk.WithDialer(s.dial), zk.WithEventCallback(s.observe), zk.WithLogger(s))
	return s
}

// logIn waits until the session can be used, and reports false if it ended first.
func (s *session) logIn() bool {
	// Closing the connection ends a request that waits on a silent server.
	stopClosing := context.AfterFunc(s.ctx, s.conn.Close)
	defer stopClosing()
	for s.ctx.Err() == nil {
		var err error
		if auth := s.z.config.Auth; auth != "" {
			err = s.conn.AddAuth("digest", []byte(auth))
		} else {
			_, _, err = s.conn.Exists("/")
		}
		if err == nil {
			s.began = time.Now()
			return true
		}
		if !linkFailed(err) {
			s.z.noteReach(s, err)
		}
		service.Sleep(s.ctx, retryPause)
	}
	return false
}

// retire closes an ended session, which removes its nodes and no others. A session that is cut off keeps dialling,
// because a restarted server revives the session and would keep its nodes for another whole timeout.
func (s *session) retire() {
	cutOff := func() bool { return !s.began.IsZero() && !s.connected() && !s.expired.Load() }
	if cutOff() {
		close(s.released)
		for cutOff() && !s.z.settled() {
			if !service.Sleep(s.z.ctx, retryPause) {
				break
			}
		}
	} else {
		defer close(s.released)
	}
	s.unlinked.Stop()
	if s.connected() {
		s.conn.Close()
	} else {
		go s.conn.Close() // it would wait a second for an answer that cannot come
	}
}

func (s *session) connected() bool { return s.conn.State() == zk.StateHasSession }

// usable reports whether the session has not ended, and has a server.
func (s *session) usable() bool { return s.ctx.Err() == nil && s.connected() }

func (s *session) timeout() time.Duration { return time.Duration(s.granted.Load()) }

// refresh gives the configured interval, or a shorter one if the server granted too short a timeout for it.
func (s *session) refresh() time.Duration { return min(s.z.config.Refresh, s.timeout()/2) }

// linkFailed reports whether an error means a lost link, and not a server's refusal. A lost link is logged elsewhere, once.
func linkFailed(err error) bool {
	for _, lost := range []error{zk.ErrNoServer, zk.ErrConnectionClosed, zk.ErrClosing, zk.ErrSessionExpired} {
		if errors.Is(err, lost) {
			return true
		}
	}
	_, isNetwork := errors.AsType[net.Error](err)
	return isNetwork
}

func (s *session) dial(network, address string, _ time.Duration) (net.Conn, error) {
	if s.expired.Load() {
		return nil, errExpired
	}
	limit := min(maxHandshake, s.timeout()/time.Duration(s.Len()+2)) // time enough to try them all
	socket, err := (&net.Dialer{Timeout: limit}).DialContext(s.z.ctx, network, address)
	s.failure = err
	if err != nil {
		return nil, err
	}
	s.failure = fmt.Errorf("%s takes the connection but grants no session", address)
	s.handshake = time.AfterFunc(limit, func() { _ = socket.Close() }) // the library would wait for minutes
	return socket, nil
}

func (s *session) observe(event zk.Event) {
	if event.Type != zk.EventSession {
		return
	}
	switch {
	case event.State == zk.StateHasSession:
		s.linked = true
		s.handshake.Stop()
		s.unlinked.Stop()
		s.z.noteReach(s, nil)
	case event.State == zk.StateExpired:
		s.expired.Store(true)
		s.end(errExpired)
	case event.State == zk.StateDisconnected && s.linked:
		s.linked = false
		s.unlinked.Reset(s.timeout())
	}
}

// Printf implements zk.Logger. It logs none of the library's lines, but reads the granted timeout from one of them.
// The library shows that timeout nowhere else.
func (s *session) Printf(format string, args ...any) {
	if !strings.HasPrefix(format, "authenticated:") {
		return
	}
	milliseconds, _ := args[len(args)-1].(int32)
	granted := time.Duration(milliseconds) * time.Millisecond
	s.granted.Store(int64(granted))
	if asked := s.z.config.Timeout; granted != asked.Truncate(time.Millisecond) {
		s.z.clamped.Do(func() {
			s.z.config.Logger.Warn("ZooKeeper grants another timeout, which is used instead; see its minSessionTimeout and maxSessionTimeout",
				"asked", asked, "granted", granted)
		})
	}
}

// Init implements zk.HostProvider. Unlike the library's own, it leaves names to be resolved at each dial.
func (s *session) Init([]string) error { return nil }

// Len implements zk.HostProvider.
func (s *session) Len() int { return len(s.z.servers) }

// Connected implements zk.HostProvider.
func (s *session) Connected() { s.tries = 0 }

// Next implements zk.HostProvider. Only a whole round of failures is an outage.
func (s *session) Next() (server string, roundFailed bool) {
	roundFailed = s.tries == s.Len()
	if roundFailed {
		s.tries = 0
		s.z.noteReach(s, s.failure)
	}
	s.tries++
	s.next = (s.next + 1) % s.Len()
	return s.z.servers[s.next], roundFailed
}

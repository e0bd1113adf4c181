package leader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/medusa-scheduler/medusa/internal/service"
)

// Defaults of ZooKeeperConfig.
const (
	DefaultRefresh = 5 * time.Second
	DefaultTimeout = 30 * time.Second
)

const (
	runningPath = "/airflow/scheduler/running"
	brokersPath = "/airflow/brokers"
)

var errClosed = errors.New("the link to ZooKeeper was closed")

// ZooKeeperConfig configures a ZooKeeper.
type ZooKeeperConfig struct {
	// Servers is host:port,...[/chroot].
	Servers string
	// Auth is user:password for the digest scheme. With it, anyone may read our nodes and only that user change them.
	Auth string
	// Identity is what the leader's node holds.
	Identity string
	// Refresh is how often our nodes are rewritten, and Timeout how long they outlive a silent process.
	Refresh, Timeout time.Duration
	// Alive, unless nil, is asked at each Refresh while this process leads. If it gives only false for a Timeout, the lead ends.
	Alive  func() bool
	Logger *slog.Logger
}

// ZooKeeper is a process's link to an ensemble. It is an Elector, and it keeps the process registered.
type ZooKeeper struct {
	config  ZooKeeperConfig
	servers []string
	chroot  string
	outage  *service.Outage

	ctx      context.Context
	stop     context.CancelCauseFunc
	sessions sync.WaitGroup
	clamped  sync.Once

	mu        sync.Mutex
	current   *session
	replaced  chan struct{} // closed when current changes
	unreached error         // why no server answers
	refused   error         // why a server that answers will not let us campaign
}

// DialZooKeeper checks the settings and starts to connect. It does not wait for a server.
func DialZooKeeper(config ZooKeeperConfig) (*ZooKeeper, error) {
	config.Refresh = cmp.Or(config.Refresh, DefaultRefresh)
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	servers, chroot, err := parseServers(config.Servers)
	if err != nil {
		return nil, err
	}
	if config.Refresh < 0 || config.Timeout < 2*config.Refresh || config.Timeout > 24*time.Hour {
		return nil, fmt.Errorf("a ZooKeeper refresh of %s and timeout of %s do not fit: "+
			"the refresh must be positive, and the timeout from twice that to 24h", config.Refresh, config.Timeout)
	}
	user, _, hasColon := strings.Cut(config.Auth, ":")
	if config.Auth != "" && (!hasColon || user == "") {
		return nil, errors.New("the ZooKeeper login must be user:password")
	}
	z := &ZooKeeper{
		config: config, servers: servers, chroot: chroot, replaced: make(chan struct{}),
		outage: &service.Outage{Logger: config.Logger, Job: "reach ZooKeeper"},
	}
	z.ctx, z.stop = context.WithCancelCause(context.Background())
	z.sessions.Go(z.keepSession)
	return z, nil
}

func parseServers(text string) (servers []string, chroot string, err error) {
	if strings.Contains(text, "@") || strings.Contains(text, "://") { // not echoed, as it may hold a password
		return nil, "", errors.New("the ZooKeeper servers must be host:port,...[/chroot], with no scheme or login")
	}
	list, chroot, _ := strings.Cut(strings.TrimSpace(text), "/")
	for server := range strings.SplitSeq(list, ",") {
		server = strings.TrimSpace(server)
		host, port, _ := net.SplitHostPort(server)
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" {
			return nil, "", fmt.Errorf("the ZooKeeper server %q is not host:port; write the list like zk1:2181,zk2:2181/medusa", server)
		}
		servers = append(servers, server)
	}
	chroot = "/" + strings.TrimSuffix(chroot, "/")
	if path.Clean(chroot) != chroot || strings.Contains(chroot, ",") || strings.ContainsFunc(chroot, unicode.IsControl) {
		return nil, "", fmt.Errorf("the ZooKeeper chroot %q must be a plain path, written once after the last server", chroot)
	}
	return servers, chroot, nil
}

// Healthy says why ZooKeeper cannot be used at the moment, or gives nil.
func (z *ZooKeeper) Healthy() error {
	if z.ctx.Err() != nil {
		return errClosed
	}
	z.mu.Lock()
	defer z.mu.Unlock()
	if z.current == nil || !z.current.usable() {
		return fmt.Errorf("cannot reach ZooKeeper at %s: %w", z.config.Servers, cmp.Or(z.unreached, errors.New("still connecting")))
	}
	return z.refused
}

// Close gives up the lead and the registrations at once. If no server answers, they lapse by themselves.
func (z *ZooKeeper) Close() error {
	z.stop(errClosed)
	z.sessions.Wait()
	return nil
}

// keepSession opens one session after another until Close.
func (z *ZooKeeper) keepSession() {
	for z.ctx.Err() == nil {
		s := z.openSession()
		if s.logIn() {
			z.mu.Lock()
			z.current = s
			close(z.replaced)
			z.replaced = make(chan struct{})
			z.mu.Unlock()
		}
		<-s.ctx.Done()
		z.sessions.Go(s.retire)
	}
}

// session waits for a session that has not ended.
func (z *ZooKeeper) session(ctx context.Context) (*session, error) {
	for ctx.Err() == nil {
		z.mu.Lock()
		s, replaced := z.current, z.replaced
		z.mu.Unlock()
		if s != nil && s.ctx.Err() == nil {
			return s, nil
		}
		select {
		case <-replaced:
		case <-ctx.Done():
		case <-z.ctx.Done():
			return nil, errClosed
		}
	}
	return nil, context.Cause(ctx)
}

// noteReach takes the result of a session's try to reach a server.
func (z *ZooKeeper) noteReach(s *session, err error) {
	if s.ctx.Err() != nil {
		return
	}
	z.mu.Lock()
	z.unreached = err
	z.mu.Unlock()
	z.outage.Note(s.ctx, err)
}

// settled reports whether a server has been answering for so long that it has expired every earlier session.
func (z *ZooKeeper) settled() bool {
	z.mu.Lock()
	defer z.mu.Unlock()
	s := z.current
	return s != nil && s.usable() && time.Since(s.began) > 2*s.timeout()
}

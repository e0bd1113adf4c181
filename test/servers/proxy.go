package servers

import (
	"net"
	"sync"
	"testing"
	"time"
)

type linkState int

const (
	linkOpen linkState = iota
	linkCut
	linkSilent
)

// Proxy stands between a client and a TCP server, to break their link without touching the server.
type Proxy struct {
	// Address is the host:port that the client should use.
	Address string

	mu      sync.Mutex
	changed *sync.Cond
	state   linkState
	delay   time.Duration
	turned  int
	sockets []net.Conn
}

// NewProxy relays to the server at host:port until the test ends.
func NewProxy(t testing.TB, server string) *Proxy {
	t.Helper()
	return NewProxyAt(t, "127.0.0.1", func() string { return server })
}

// NewProxyAt listens on an IP of this machine, and asks for the server's host:port at each connection.
func NewProxyAt(t testing.TB, ip string, server func() string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", ip+":0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{Address: listener.Addr().String()}
	p.changed = sync.NewCond(&p.mu)
	t.Cleanup(func() {
		_ = listener.Close()
		p.Cut()
	})
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			p.connect(client, server())
		}
	}()
	return p
}

// Cut closes every connection and turns new ones away, as a server that is down would.
func (p *Proxy) Cut() { p.set(linkCut) }

// Silence holds back all that either side does, a hang-up too, as a network that drops packets would.
func (p *Proxy) Silence() { p.set(linkSilent) }

// Restore ends a cut or a silence. What was held back arrives.
func (p *Proxy) Restore() { p.set(linkOpen) }

// Slow holds each piece of data back for a while. 0 ends that.
func (p *Proxy) Slow(delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delay = delay
}

// TurnedAway counts the connections that were not relayed.
func (p *Proxy) TurnedAway() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.turned
}

func (p *Proxy) set(state linkState) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state = state
	if state == linkCut {
		for _, socket := range p.sockets {
			_ = socket.Close()
		}
		p.sockets = nil
	}
	p.changed.Broadcast()
}

func (p *Proxy) connect(client net.Conn, address string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.state != linkCut {
		if server, err := net.Dial("tcp", address); err == nil {
			p.sockets = append(p.sockets, client, server)
			go p.relay(client, server)
			go p.relay(server, client)
			return
		}
	}
	p.turned++
	_ = client.Close()
}

func (p *Proxy) relay(from, to net.Conn) {
	defer func() { _ = to.Close() }()
	buffer := make([]byte, 32<<10)
	for {
		n, readErr := from.Read(buffer)
		p.mu.Lock()
		for p.state == linkSilent {
			p.changed.Wait()
		}
		delay := p.delay
		p.mu.Unlock()
		time.Sleep(delay)
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}

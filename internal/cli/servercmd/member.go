package servercmd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"os"

	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/cli/flagset"
	"github.com/medusa-scheduler/medusa/internal/cli/wiring"
	"github.com/medusa-scheduler/medusa/internal/leader"
	"github.com/medusa-scheduler/medusa/internal/version"
)

// memberFlags give a scheduler or a worker the address by which the cluster knows it.
type memberFlags struct {
	listen, ip string
}

func (m *memberFlags) add(flags *pflag.FlagSet, purpose string) {
	flags.StringVar(&m.listen, "listen", "", purpose+" (default: a free port)")
	flags.StringVar(&m.ip, "advertise-ip", "", "the IP at which others reach it (default: the one from which it reaches the servers)")
}

// open listens, and gives the IP and port to announce.
func (m *memberFlags) open(cluster *flagset.Cluster) (net.Listener, string, error) {
	if err := flagset.CheckAdvertisedIP(m.ip); err != nil {
		return nil, "", err
	}
	address := cmp.Or(m.listen, ":0")
	if m.listen == "" && m.ip == "" {
		address = net.JoinHostPort(ownIP(cluster.Database, cluster.Broker), "0")
	}
	listener, err := wiring.Listen(address)
	if err != nil {
		return nil, "", err
	}
	ip := m.ip
	if ip == "" && ipOf(listener).IsUnspecified() {
		ip = ownIP(cluster.Database, cluster.Broker)
	}
	return listener, reachedAt(listener, ip), nil
}

func ipOf(listener net.Listener) net.IP { return listener.Addr().(*net.TCPAddr).IP }

// reachedAt gives a listener's port with ip, or with the listener's own address if ip is empty.
func reachedAt(listener net.Listener, ip string) string {
	own := listener.Addr().(*net.TCPAddr).AddrPort()
	address, err := netip.ParseAddr(ip)
	if err != nil {
		address = own.Addr().Unmap()
	}
	return netip.AddrPortFrom(address, own.Port()).String()
}

// ownIP gives the address from which this machine reaches the first server that is not on loopback.
func ownIP(serverURLs ...string) string {
	for _, text := range serverURLs {
		server, err := url.Parse(text)
		if err != nil {
			continue
		}
		// Connecting a UDP socket only looks the route up, and sends nothing.
		route, err := net.Dial("udp", net.JoinHostPort(server.Hostname(), "9"))
		if err != nil {
			continue
		}
		ip := route.LocalAddr().(*net.UDPAddr).IP
		_ = route.Close()
		if !ip.IsLoopback() {
			return ip.String()
		}
	}
	return "127.0.0.1"
}

// registration is what a process says about itself in ZooKeeper.
type registration struct {
	Host    string   `json:"host"`
	Queues  []string `json:"queues,omitempty"`
	Role    string   `json:"role"`
	Slots   int      `json:"slots,omitempty"`
	Version string   `json:"version"`
}

// join connects to ZooKeeper and registers this process there. A process that never leads passes nil for alive.
func join(cluster *flagset.Cluster, address string, alive func() bool, about registration, logger *slog.Logger) (*leader.ZooKeeper, error) {
	config := cluster.ZooKeeper
	config.Identity = address
	config.Alive = alive
	config.Logger = logger
	keeper, err := leader.DialZooKeeper(config)
	if err != nil {
		return nil, fmt.Errorf("--zookeeper: %w", err)
	}
	about.Host, _ = os.Hostname() // The name is only a label.
	about.Version = version.Version
	info, _ := json.Marshal(about) // Strings and numbers always marshal.
	keeper.Register(address, info)
	return keeper, nil
}

package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"

	"github.com/spf13/pflag"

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
func (m *memberFlags) open(cluster *clusterFlags) (net.Listener, string, error) {
	if err := checkAdvertisedIP(m.ip); err != nil {
		return nil, "", err
	}
	address, ip := cmp.Or(m.listen, ":0"), m.ip
	if m.listen == "" && ip == "" {
		address = net.JoinHostPort(ownIP(cluster.database, cluster.broker), "0")
	}
	listener, err := listen(address)
	if err != nil {
		return nil, "", err
	}
	if ip == "" && listener.Addr().(*net.TCPAddr).IP.IsUnspecified() {
		ip = ownIP(cluster.database, cluster.broker)
	}
	return listener, reachedAt(listener, ip), nil
}

func checkAdvertisedIP(ip string) error {
	if _, err := netip.ParseAddr(ip); ip != "" && err != nil {
		return fmt.Errorf("--advertise-ip must be an IP address, not %q", ip)
	}
	return nil
}

// ownIP gives the address from which this machine reaches the first server that is not on loopback.
// Connecting a UDP socket only looks the route up.
func ownIP(serverURLs ...string) string {
	for _, text := range serverURLs {
		server, err := url.Parse(text)
		if err != nil {
			continue
		}
		if route, err := net.Dial("udp", net.JoinHostPort(server.Hostname(), "9")); err == nil {
			ip := route.LocalAddr().(*net.UDPAddr).IP
			_ = route.Close()
			if !ip.IsLoopback() {
				return ip.String()
			}
		}
	}
	return "127.0.0.1"
}

// join connects to ZooKeeper and registers this process there. alive is nil for one that never leads.
func (a *app) join(cluster *clusterFlags, address string, alive func() bool, about map[string]any) (*leader.ZooKeeper, error) {
	config := cluster.zookeeper
	config.Identity = address
	config.Alive = alive
	config.Logger = a.logger
	keeper, err := leader.DialZooKeeper(config)
	if err != nil {
		return nil, fmt.Errorf("--zookeeper: %w", err)
	}
	about["host"], _ = os.Hostname() // it is only a label
	about["version"] = version.Version
	info, _ := json.Marshal(about) // strings and numbers always marshal
	keeper.Register(address, info)
	return keeper, nil
}

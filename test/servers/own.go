package servers

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"
)

// ports are those of services.sh, before they are shifted.
var ports = map[string]int{
	"mysql": 23307, "mysql9": 23308, "etcd": 22379, "epmd": 24370,
	"rabbitmq-1": 25675, "rabbitmq-2": 25677, "rabbitmq-3": 25679,
	"zookeeper-1": 22182, "zookeeper-2": 22183, "zookeeper-3": 22184,
}

// Nodes gives the names of a server's nodes. RabbitMQ and ZooKeeper have three, and any other server has one.
func Nodes(server string) []string {
	if _, isSingle := ports[server]; isSingle {
		return []string{server}
	}
	return []string{server + "-1", server + "-2", server + "-3"}
}

// Own is a set of servers that nothing else uses, so a test may kill and wipe them. It serves tests in the folders below test.
type Own struct {
	folder string
	// PortShift is added to each port. It is a multiple of 50.
	PortShift int
}

// StartOwn starts servers, which end with the test.
func StartOwn(t testing.TB, servers ...string) *Own {
	o := &Own{folder: t.TempDir()}
	for o.PortShift == 0 || o.portsTaken() {
		o.PortShift = 50 * (1 + rand.IntN(20))
	}
	if slices.Contains(servers, "rabbitmq") {
		servers = append([]string{"epmd"}, servers...)
	}
	t.Cleanup(func() {
		for _, server := range servers {
			if err := o.Wipe(Nodes(server)...); err != nil {
				t.Error(err)
			}
		}
	})
	var starting errgroup.Group
	for _, server := range servers {
		starting.Go(func() error { return o.Start(Nodes(server)...) })
	}
	if err := starting.Wait(); err != nil {
		t.Fatalf("%v; test/cluster/cluster.sh install provides the servers", err)
	}
	return o
}

func (o *Own) portsTaken() bool {
	for node := range ports {
		listener, err := net.Listen("tcp", o.Address(node))
		if err != nil {
			return true
		}
		_ = listener.Close()
	}
	return false
}

// Address gives a node's host and port.
func (o *Own) Address(node string) string { return fmt.Sprint("127.0.0.1:", ports[node]+o.PortShift) }

// DataFolder gives the folder in which a node keeps its data.
func (o *Own) DataFolder(node string) string { return filepath.Join(o.folder, node, "data") }

// Addresses gives those of all a server's nodes.
func (o *Own) Addresses(server string) []string {
	var addresses []string
	for _, node := range Nodes(server) {
		addresses = append(addresses, o.Address(node))
	}
	return addresses
}

// Start starts nodes all at once, because those of an ensemble wait for one another.
func (o *Own) Start(nodes ...string) error {
	var starting errgroup.Group
	for _, node := range nodes {
		starting.Go(func() error { return o.run("up", node) })
	}
	return starting.Wait()
}

// Kill ends nodes as a crash would.
func (o *Own) Kill(nodes ...string) error { return o.run("kill", nodes...) }

// Wipe kills nodes and removes their data.
func (o *Own) Wipe(nodes ...string) error { return o.run("down", nodes...) }

func (o *Own) run(verb string, nodes ...string) error {
	command := exec.Command("../cluster/services.sh", append([]string{verb}, nodes...)...)
	command.Env = append(os.Environ(), "MEDUSA_TEST_SERVICES="+o.folder, fmt.Sprint("MEDUSA_TEST_PORT_SHIFT=", o.PortShift))
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("services.sh %s %v: %w: %s", verb, nodes, err, output)
	}
	return nil
}

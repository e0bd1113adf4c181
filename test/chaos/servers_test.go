//go:build long

package chaos

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"testing"
)

// serverPorts are those of services.sh, before they are shifted.
var serverPorts = map[string]int{"mysql": 23307, "rabbitmq": 25673, "zookeeper": 22181, "etcd": 22379}

// firstOwnPort is where the ports of Medusa's processes begin. They are below those that the system hands out, so
// none is taken while its process is down.
const firstOwnPort = 21000

// backends are servers that nothing else uses, as they get killed and wiped.
type backends struct {
	folder    string
	portShift int
}

func startBackends(t *testing.T) *backends {
	b := &backends{folder: t.TempDir()}
	for b.portShift == 0 || b.portsTaken() {
		b.portShift = 50 * (1 + rand.IntN(20))
	}
	t.Cleanup(func() {
		if err := b.do("down", "mysql", "rabbitmq", "zookeeper", "etcd"); err != nil {
			t.Error(err)
		}
	})
	started := make(chan error, len(serverPorts))
	for name := range serverPorts {
		go func() { started <- b.do("up", name) }()
	}
	for range serverPorts {
		if err := <-started; err != nil {
			t.Errorf("%v; test/cluster/cluster.sh install provides the servers", err)
		}
	}
	if t.Failed() {
		t.FailNow()
	}
	return b
}

func (b *backends) portsTaken() bool {
	for name := range serverPorts {
		listener, err := net.Listen("tcp", b.address(name))
		if err != nil {
			return true
		}
		_ = listener.Close()
	}
	return false
}

func (b *backends) address(name string) string {
	return fmt.Sprint("127.0.0.1:", serverPorts[name]+b.portShift)
}

// do is a verb of services.sh: up, kill, or down, which also wipes the data.
func (b *backends) do(args ...string) error {
	command := exec.Command("../cluster/services.sh", args...)
	command.Env = append(os.Environ(), "MEDUSA_TEST_SERVICES="+b.folder, fmt.Sprint("MEDUSA_TEST_PORT_SHIFT=", b.portShift))
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("services.sh %v: %w: %s", args, err, output)
	}
	return nil
}

//go:build cluster

package leader

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// ownServer is a ZooKeeper that a test may stop, unlike the shared one.
type ownServer struct {
	t       *testing.T
	address string
	process *exec.Cmd
}

func newOwnServer(t *testing.T) *ownServer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	return &ownServer{t: t, address: listener.Addr().String()}
}

func (s *ownServer) start(data string) {
	_, port, _ := net.SplitHostPort(s.address)
	config := filepath.Join(data, "zoo.cfg")
	must(s.t, os.WriteFile(config, fmt.Appendf(nil,
		"dataDir=%s\nclientPortAddress=127.0.0.1\nclientPort=%s\ntickTime=500\nmaxSessionTimeout=60000\nadmin.enableServer=false\n", data, port), 0o600))
	s.process = exec.Command("java", "-Xmx128m", "-XX:-UsePerfData", "-XX:TieredStopAtLevel=1", "-Dzookeeper.preAllocSize=1024",
		"-cp", "/usr/share/java/zookeeper.jar", "org.apache.zookeeper.server.ZooKeeperServerMain", config)
	must(s.t, s.process.Start())
	s.t.Cleanup(s.stop)
	eventually(s.t, "the test's own server to start", s.serving)
}

// serving spares the test's plain client a server that is starting, which can take a connection and never answer.
func (s *ownServer) serving() bool {
	socket, err := net.Dial("tcp", s.address)
	if err != nil {
		return false
	}
	defer func() { _ = socket.Close() }()
	_ = socket.SetDeadline(time.Now().Add(time.Second))
	_, _ = io.WriteString(socket, "srvr")
	status, _ := io.ReadAll(socket)
	return bytes.Contains(status, []byte("Mode: standalone"))
}

func (s *ownServer) stop() {
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
}

func TestALateServerARestartAndAWipe(t *testing.T) {
	server, data := newOwnServer(t), t.TempDir()
	early := &election{t: t, server: server.address}
	patient := early.join(ZooKeeperConfig{Identity: "patient"})
	b := patient.bid(t.Context())
	eventually(t, "the outage's line", func() bool { return patient.logged("cannot reach") == 1 })
	server.start(data)
	b.awaitWin()

	server.stop()
	server.start(data)
	electionOn(t, server.address, "").awaitBeats(runningPath, "patient")
	must(t, b.leading.Err())
	must(t, patient.Close())

	m := early.join(ZooKeeperConfig{Identity: "hasty", Timeout: shortTimeout})
	m.Register(address, []byte("info"))
	b = m.lead()
	standby := early.join(ZooKeeperConfig{Identity: "standby", Timeout: shortTimeout}).standBy()
	server.stop()
	server.start(t.TempDir())
	b.awaitLoss("ZooKeeper")
	standby.awaitWin().resign()
	m.lead()
	wiped := electionOn(t, server.address, "")
	wiped.awaitBeats(runningPath, "hasty")
	wiped.awaitBeats(registration, "info")
}

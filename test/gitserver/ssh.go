package gitserver

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

const sshPath = "/dags.git"

func (s *Server) serveSSH(dir string) {
	s.SSHKey = filepath.Join(dir, "id_ed25519")
	s.KnownHosts = filepath.Join(dir, "known_hosts")
	user := s.newKey(s.SSHKey)
	host := s.newKey(filepath.Join(dir, "host_key"))
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(key.Marshal(), user.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(host)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	s.t.Cleanup(func() { _ = listener.Close() })
	address := listener.Addr().String()
	s.must(os.WriteFile(s.KnownHosts, []byte(knownhosts.Line([]string{address}, host.PublicKey())+"\n"), 0o644))
	s.SSHURL = "ssh://git@" + address + sshPath
	go func() {
		for {
			conn, err := gate{listener, &s.down}.Accept()
			if err != nil {
				return
			}
			go s.serveConnection(conn, config)
		}
	}()
}

func (s *Server) newKey(file string) ssh.Signer {
	_, key, err := ed25519.GenerateKey(nil)
	s.must(err)
	block, err := ssh.MarshalPrivateKey(key, "")
	s.must(err)
	s.must(os.WriteFile(file, pem.EncodeToMemory(block), 0o600))
	signer, err := ssh.NewSignerFromKey(key)
	s.must(err)
	return signer
}

func (s *Server) serveConnection(conn net.Conn, config *ssh.ServerConfig) {
	defer func() { _ = conn.Close() }()
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offered := range channels {
		if channel, requests, err := offered.Accept(); err == nil {
			s.serveSession(channel, requests)
		}
	}
}

// serveSession runs git-upload-pack on the one repository, and nothing else.
func (s *Server) serveSession(channel ssh.Channel, requests <-chan *ssh.Request) {
	defer func() { _ = channel.Close() }()
	for request := range requests {
		var asked struct{ Command string }
		allowed := request.Type == "exec" && ssh.Unmarshal(request.Payload, &asked) == nil && asked.Command == "git-upload-pack '"+sshPath+"'"
		_ = request.Reply(allowed, nil)
		if !allowed {
			continue
		}
		var exit struct{ Status uint32 }
		if s.uploadPack(channel) != nil {
			exit.Status = 1
		}
		_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(exit))
		return
	}
}

func (s *Server) uploadPack(channel ssh.Channel) error {
	cmd := exec.CommandContext(s.t.Context(), "git", "upload-pack", s.Bare)
	cmd.Env = environment()
	cmd.Stdout = channel
	cmd.Stderr = channel.Stderr()
	// With the channel as Stdin, Run would wait for the client to close it.
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(stdin, channel)
		_ = stdin.Close()
	}()
	return cmd.Run()
}

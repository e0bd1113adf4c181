//go:build cluster

package livecommit

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/test/etcdserver"
)

func open(t *testing.T, options EtcdOptions) *Etcd {
	key, err := NewEtcd(options)
	must(t, err)
	t.Cleanup(key.Close)
	return key
}

func done[T any](_ T, err error) error { return err }

func expectError(t *testing.T, key Key, want string) {
	t.Helper()
	if _, err := key.Get(t.Context()); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestEtcd(t *testing.T) {
	server := etcdserver.New(t)
	testContract(t, open(t, EtcdOptions{Endpoints: server.URL}))
	testContract(t, open(t, EtcdOptions{Endpoints: server.URL, Prefix: "/other/"}))
	for _, name := range []string{"/medusa/airflow/config", "/other/medusa/airflow/config"} {
		if stored, err := server.Client().Get(t.Context(), name); err != nil || len(stored.Kvs) != 1 || string(stored.Kvs[0].Value) != "b" {
			t.Errorf("%s holds %v, %v", name, stored, err)
		}
	}
}

func TestWritesByHandDeletesAndCompaction(t *testing.T) {
	server := etcdserver.New(t)
	key, client := open(t, EtcdOptions{Endpoints: server.URL}), server.Client()
	set(t, key, "a", 7)
	first := get(t, key)
	must(t, done(client.Put(t.Context(), CommitKey, "ABC\r\n")))
	expect(t, key, Value{Commit: "abc", Sequence: 7, ByHand: true})

	seen := get(t, key)
	must(t, done(client.Delete(t.Context(), CommitKey)))
	must(t, key.Wait(t.Context(), seen))
	expect(t, key, Value{Sequence: 7})

	must(t, done(client.Compact(t.Context(), get(t, key).readAt)))
	if err := key.Wait(t.Context(), first); !errors.Is(err, ErrCompacted) {
		t.Errorf("got %v", err)
	}
}

func TestOneEndpointOfSeveralIsEnough(t *testing.T) {
	alive, dead := etcdserver.New(t), etcdserver.New(t)
	dead.Stop()
	expectError(t, open(t, EtcdOptions{Endpoints: dead.URL}), "connection refused")
	testContract(t, open(t, EtcdOptions{Endpoints: dead.URL + "," + alive.URL}))
}

func TestPasswordOutlastsARestart(t *testing.T) {
	server := etcdserver.New(t, "--bcrypt-cost", "4")
	client, ctx := server.Client(), t.Context()
	must(t, errors.Join(done(client.UserAdd(ctx, "root", "hunter2")), done(client.RoleAdd(ctx, "root")),
		done(client.UserGrantRole(ctx, "root", "root")), done(client.AuthEnable(ctx))))
	expectError(t, open(t, EtcdOptions{Endpoints: server.URL, User: "root", Password: "hunter3"}), "authentication failed")
	key := open(t, EtcdOptions{Endpoints: server.URL, User: "root", Password: "hunter2"})
	testContract(t, key)
	server.Stop()
	expectError(t, key, server.URL)
	expectError(t, key, "connection refused")
	server.Start()
	expect(t, key, Value{Commit: "b", Sequence: 8})
}

func TestTLSWithAClientCertificate(t *testing.T) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	template.Subject.CommonName = "test"
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	must(t, err)
	encoded, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	certFile, keyFile := t.TempDir()+"/cert.pem", t.TempDir()+"/key.pem"
	must(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	must(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}), 0o600))

	server := etcdserver.New(t, "--cert-file", certFile, "--key-file", keyFile, "--trusted-ca-file", certFile, "--client-cert-auth")
	testContract(t, open(t, EtcdOptions{Endpoints: server.URL, CAFile: certFile, CertFile: certFile, KeyFile: keyFile}))
	expectError(t, open(t, EtcdOptions{Endpoints: server.URL}), "certificate")
}

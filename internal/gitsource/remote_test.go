package gitsource

import (
	"errors"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/test/gitserver"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func remote(t *testing.T, options Options) *Remote {
	t.Helper()
	r, err := NewRemote(options)
	must(t, err)
	return r
}

func mirror(t *testing.T, options Options) *Mirror {
	t.Helper()
	m := NewMirror(remote(t, options), t.TempDir()+"/mirror")
	t.Cleanup(m.Close)
	return m
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want %s and no secret", err, want)
	}
}

func overSSH(s *gitserver.Server) Options {
	return Options{URL: s.SSHURL, SSHKey: s.SSHKey, KnownHosts: s.KnownHosts}
}

func TestEveryWayInFollowsMergesAndForcePushes(t *testing.T) {
	for name, way := range map[string]func(*gitserver.Server) Options{
		"token": func(s *gitserver.Server) Options {
			return Options{URL: s.URL + "/", Token: s.Token + "\r\n", Branch: "main"}
		},
		"password":      func(s *gitserver.Server) Options { return Options{URL: s.TokenURL, Branch: "refs/heads/main"} },
		"token as user": func(s *gitserver.Server) Options { return Options{URL: strings.Replace(s.TokenURL, "git:", "", 1)} },
		"ssh":           overSSH,
		"folder":        func(s *gitserver.Server) Options { return Options{URL: s.Bare} },
		"file":          func(s *gitserver.Server) Options { return Options{URL: "file://" + s.Bare, Branch: "main"} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := gitserver.New(t)
			m := mirror(t, way(server))
			expectNoBranch := func() {
				t.Helper()
				if _, err := m.remote.Tip(t.Context()); !errors.Is(err, ErrNoBranch) || strings.Contains(err.Error(), server.Token) {
					t.Errorf("got %v", err)
				}
			}
			follow := func(hash, want string) *Commit {
				t.Helper()
				if tip, err := m.remote.Tip(t.Context()); tip != hash {
					t.Fatalf("the tip is %q, %v", tip, err)
				}
				expectFiles(t, layOut(t, m, hash, "", nil), want)
				return commitOf(t, m, hash)
			}
			expectNoBranch()
			first := server.Commit("First", gitserver.Files{"a.py": "1"})
			follow(first, "a.py=1")
			second := server.Commit("Second", gitserver.Files{"b.py": "2"})
			if !follow(second, "a.py=1 b.py=2").Follows(first) {
				t.Error("a merge looks like a force-push")
			}
			if follow(server.ForcePush(first, "Other", gitserver.Files{"c.py": "3"}), "a.py=1 c.py=3").Follows(second) {
				t.Error("a force-push looks like a merge")
			}
			server.Git("push", server.Bare, "HEAD:refs/heads/elsewhere")
			server.DeleteBranch()
			expectNoBranch()
		})
	}
}

func TestACommitOffTheBranch(t *testing.T) {
	server := gitserver.New(t)
	first := server.Commit("First", nil)
	lost := server.Commit("Lost", nil)
	aside := server.ForcePush(first, "Aside", gitserver.Files{"a.py": "aside"})
	server.Git("push", server.Bare, "HEAD:refs/tags/v1")
	server.Push(first)
	m := mirror(t, Options{URL: server.TokenURL})
	expectFiles(t, layOut(t, m, aside, "", nil), "a.py=aside")
	_, err := m.Commit(t.Context(), lost)
	expectError(t, err, "force-push may have removed it")

	server.Down()
	_, err = m.Commit(t.Context(), lost)
	expectError(t, err, server.URL)
	expectFiles(t, layOut(t, m, aside, "", nil), "a.py=aside")
}

func TestWrongCredentials(t *testing.T) {
	server, other := gitserver.New(t), gitserver.New(t)
	server.Commit("First", nil)
	for want, options := range map[string]Options{
		"unknown token ***; give --git-token": {URL: strings.Replace(server.TokenURL, server.Token, "hunter2", 1)},
		"authentication required":             {URL: server.URL},
		"give --git-ssh-key":                  {URL: server.SSHURL, SSHKey: other.SSHKey, KnownHosts: server.KnownHosts},
		"--git-known-hosts":                   {URL: server.SSHURL, SSHKey: server.SSHKey, KnownHosts: other.KnownHosts},
		"repository does not exist":           {URL: t.TempDir()},
	} {
		_, err := remote(t, options).Tip(t.Context())
		expectError(t, err, want)
	}
}

func TestKeysSavedOnWindows(t *testing.T) {
	server := gitserver.New(t)
	hash := server.Commit("First", nil)
	for file, start := range map[string]string{server.SSHKey: "\uFEFF", server.KnownHosts: ""} {
		content, err := os.ReadFile(file)
		must(t, err)
		must(t, os.WriteFile(file, []byte(start+strings.ReplaceAll(string(content), "\n", "\r\n")), 0o600))
	}
	if tip, err := remote(t, overSSH(server)).Tip(t.Context()); tip != hash {
		t.Errorf("got %q, %v", tip, err)
	}
}

func TestBadOptions(t *testing.T) {
	server := gitserver.New(t)
	for _, url := range []string{
		"", "https://ann:hunter2/x@127.0.0.1/r", "https://hunter2/x@127.0.0.1/r", "https://127.0.0.1/r?token=hunter2",
		"ann:hunter2@127.0.0.1/r", "hunter2@127.0.0.1/r", "ftp://ann:hunter2@127.0.0.1/r",
	} {
		_, err := NewRemote(Options{URL: url})
		expectError(t, err, "--git must be")
	}
	for want, options := range map[string]Options{
		"not a password":    {URL: "ssh://ann:hunter2@127.0.0.1/r"},
		"--git-token needs": {URL: server.SSHURL, Token: "hunter2"},
		"need an SSH URL":   {URL: server.URL, SSHKey: server.SSHKey},
		"--branch":          {URL: server.URL, Branch: "a..b"},
		"--git-known-hosts": {URL: server.SSHURL, SSHKey: server.SSHKey, KnownHosts: server.KnownHosts + "~"},
		"a private key":     {URL: server.SSHURL, SSHKey: server.KnownHosts, KnownHosts: server.KnownHosts},
		"not the key":       {URL: server.SSHURL, SSHKey: "-----BEGIN PRIVATE KEY-----\nhunter2", KnownHosts: server.KnownHosts},
	} {
		_, err := NewRemote(options)
		expectError(t, err, want)
	}
}

func TestASilentServerIsGivenUpOn(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = silent.Close() }()
	ssh := overSSH(gitserver.New(t))
	ssh.URL = "ssh://git@" + silent.Addr().String() + "/r"
	for _, options := range []Options{ssh, {URL: "http://" + silent.Addr().String() + "/r"}} {
		options.Timeout = 50 * time.Millisecond
		_, err := mirror(t, options).Commit(t.Context(), strings.Repeat("a", 40))
		expectError(t, err, "no answer within 50ms")
	}
}

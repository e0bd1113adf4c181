package gitsource

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"golang.org/x/crypto/ssh"
)

// errBadURL does not quote the URL, since there is no telling which part of it is a secret.
var errBadURL = errors.New("--git must be https://host/path, ssh://user@host/path, user@host:path or a folder; " +
	"give a token with --git-token, or percent-encode it")

// address is a URL with its credentials taken out.
type address struct {
	// url is a path if local is set.
	url     string
	local   bool
	login   *login
	secrets []string
}

func parseAddress(options Options) (address, error) {
	url := strings.TrimSpace(options.URL)
	endpoint, err := transport.NewEndpoint(url)
	if err != nil || url == "" {
		return address{}, errBadURL
	}
	isHTTP := endpoint.Protocol == "http" || endpoint.Protocol == "https"
	switch {
	case options.Token != "" && !isHTTP:
		return address{}, errors.New("--git-token needs an https:// URL in --git")
	case options.SSHKey+options.KnownHosts != "" && endpoint.Protocol != "ssh":
		return address{}, errors.New("--git-ssh-key and --git-known-hosts need an SSH URL in --git, such as git@host:team/dags.git")
	case endpoint.Protocol == "file":
		return localAddress(endpoint.Path)
	case endpoint.Host == "" || strings.ContainsAny(endpoint.Path, "@?#"): // Part of a credential may have landed there.
		return address{}, errBadURL
	case isHTTP:
		return httpAddress(endpoint, strings.TrimSpace(options.Token)), nil
	case endpoint.Protocol != "ssh":
		return address{}, errBadURL
	case endpoint.Password != "" || strings.Contains(endpoint.User, ":"):
		return address{}, errors.New("--git: SSH takes a key, not a password; give --git-ssh-key")
	}
	auth, err := sshAuth(endpoint, options)
	return address{url: url, login: newLogin(auth)}, err
}

func localAddress(path string) (address, error) {
	if _, err := os.Stat(path); err != nil && strings.Contains(path, "@") {
		return address{}, errBadURL // It is more likely a URL with a token and no scheme.
	}
	path, err := filepath.Abs(path)
	return address{url: path, local: true}, err
}

func httpAddress(endpoint *transport.Endpoint, token string) address {
	// A URL may give a token in the user's place.
	user := endpoint.User
	password := cmp.Or(token, endpoint.Password, endpoint.User)
	endpoint.User = ""
	endpoint.Password = ""
	endpoint.Path = strings.TrimRight(endpoint.Path, "/")
	a := address{url: endpoint.String(), login: newLogin(nil)}
	if password == "" {
		return a
	}
	a.login, a.secrets = tokenLogin(endpoint.Host, user, password)
	if password == "x-oauth-basic" { // GitHub's way of saying that the user is the token.
		a.secrets = append(a.secrets, user)
	}
	return a
}

func sshAuth(endpoint *transport.Endpoint, options Options) (transport.AuthMethod, error) {
	var files []string
	if options.KnownHosts != "" {
		files = append(files, options.KnownHosts)
		if _, err := os.Stat(options.KnownHosts); err != nil {
			return nil, fmt.Errorf("--git-known-hosts: %w", err)
		}
	}
	known, err := gitssh.NewKnownHostsDb(files...)
	if err != nil {
		return nil, fmt.Errorf("--git-known-hosts must name a file of the server's keys, as `ssh-keyscan %s` prints them: %w",
			endpoint.Host, err)
	}
	host := net.JoinHostPort(strings.Trim(endpoint.Host, "[]"), strconv.Itoa(cmp.Or(endpoint.Port, gitssh.DefaultPort)))
	hosts := gitssh.HostKeyCallbackHelper{HostKeyCallback: known.HostKeyCallback(), HostKeyAlgorithms: known.HostKeyAlgorithms(host)}
	user := cmp.Or(endpoint.User, gitssh.DefaultUsername)
	if options.SSHKey == "" {
		agent, err := gitssh.NewSSHAgentAuth(user)
		if err != nil {
			return nil, fmt.Errorf("--git-ssh-key is needed, as no SSH agent answers: %w", err)
		}
		agent.HostKeyCallbackHelper = hosts
		return agent, nil
	}
	signer, err := readKey(options.SSHKey)
	if err != nil {
		return nil, err
	}
	return &gitssh.PublicKeys{User: user, Signer: signer, HostKeyCallbackHelper: hosts}, nil
}

func readKey(path string) (ssh.Signer, error) {
	if strings.Contains(path, "PRIVATE KEY") {
		return nil, errors.New("--git-ssh-key takes the name of a file, not the key itself")
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("--git-ssh-key: %w", err)
	}
	signer, err := ssh.ParsePrivateKey([]byte(strings.TrimPrefix(string(content), "\uFEFF")))
	if err != nil {
		return nil, fmt.Errorf("--git-ssh-key: %s must be a private key with no passphrase: %w", path, err)
	}
	return signer, nil
}

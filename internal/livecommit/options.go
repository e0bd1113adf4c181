package livecommit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
)

// errBadEndpoint does not quote the URL, which may hold a password.
var errBadEndpoint = errors.New("--etcd must be http://host:port or https://host:port, or several with commas between; " +
	"give a password with --etcd-password, or percent-encode it")

// EtcdOptions say where etcd is and how to log in.
type EtcdOptions struct {
	// Endpoints are URLs or host:port, with commas between. One may hold user:password@.
	Endpoints      string
	User, Password string
	// CAFile, CertFile and KeyFile name PEM files.
	CAFile, CertFile, KeyFile string
	// Prefix goes before both keys, so that several installations can share an etcd.
	Prefix string
}

func (o EtcdOptions) config() (clientv3.Config, error) {
	config := clientv3.Config{
		Username: o.User, Password: o.Password, Logger: zap.NewNop(), MaxUnaryRetries: 3,
		DialTimeout: callTimeout, DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: 10 * time.Second,
		DialOptions: []grpc.DialOption{grpc.WithChainUnaryInterceptor(failFast)},
	}
	scheme := ""
	hasFiles := o.CAFile+o.CertFile+o.KeyFile != ""
	for text := range strings.SplitSeq(strings.Trim(o.Endpoints, ", "), ",") {
		endpoint, err := parseEndpoint(strings.TrimSpace(text), hasFiles)
		if err != nil {
			return config, err
		}
		scheme = cmp.Or(scheme, endpoint.Scheme)
		if endpoint.Scheme != scheme || hasFiles && scheme != "https" {
			return config, errors.New("--etcd: every endpoint must be https:// if one is, or if TLS files are given")
		}
		password, _ := endpoint.User.Password()
		config.Username = cmp.Or(config.Username, endpoint.User.Username())
		config.Password = cmp.Or(config.Password, password)
		server := net.JoinHostPort(endpoint.Hostname(), cmp.Or(endpoint.Port(), "2379"))
		config.Endpoints = append(config.Endpoints, scheme+"://"+server)
	}
	if (config.Username == "") != (config.Password == "") {
		return config, errors.New("etcd needs both --etcd-user and --etcd-password, or neither")
	}
	if (o.CertFile == "") != (o.KeyFile == "") {
		return config, errors.New("etcd needs both --etcd-cert-file and --etcd-key-file, or neither")
	}
	if hasFiles {
		var err error
		files := transport.TLSInfo{TrustedCAFile: o.CAFile, CertFile: o.CertFile, KeyFile: o.KeyFile}
		config.TLS, err = files.ClientConfig()
		if err != nil {
			return config, fmt.Errorf("etcd's TLS files: %w", err)
		}
	}
	return config, nil
}

func parseEndpoint(text string, secure bool) (*url.URL, error) {
	switch {
	case strings.Contains(text, "://"): // It has a scheme already.
	case secure:
		text = "https://" + text
	default:
		text = "http://" + text
	}
	endpoint, err := url.Parse(text)
	if err != nil {
		return nil, errBadEndpoint
	}
	isHTTP := endpoint.Scheme == "http" || endpoint.Scheme == "https"
	afterPort := strings.Trim(endpoint.Path, "/") + endpoint.RawQuery + endpoint.Fragment
	if !isHTTP || endpoint.Hostname() == "" || afterPort != "" {
		return nil, errBadEndpoint
	}
	return endpoint, nil
}

// failFast makes a call say why no endpoint can be reached. By default it waits, and says only that time ran out.
func failFast(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	return invoke(ctx, method, request, reply, conn, append(options, grpc.WaitForReady(false))...)
}

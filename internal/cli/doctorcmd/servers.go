package doctorcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/leader"
)

func (d *doctor) checkBroker(ctx context.Context) []finding {
	if !d.given("broker") {
		return nil
	}
	const check = "broker"
	server, err := broker.ProbeRabbitMQ(ctx, d.cluster.Broker)
	if errors.Is(err, broker.ErrBadLogin) {
		const fix = "correct the user, password and virtual host in --broker; guest may log in only from the server's own machine"
		return []finding{failed(check, err, fix)}
	}
	if err != nil {
		return []finding{failed(check, err, "start RabbitMQ, or correct --broker")}
	}
	return []finding{passed(check, "%s accepts the login", server)}
}

func (d *doctor) checkZooKeeper(ctx context.Context) []finding {
	if !d.given("zookeeper") {
		return nil
	}
	const check = "zookeeper"
	granted, holder, err := leader.ProbeZooKeeper(ctx, d.cluster.ZooKeeper)
	detail := fmt.Sprintf("it grants sessions of %s, and --leader-timeout asks for %s", granted, d.cluster.ZooKeeper.Timeout)
	asked := cmp.Or(d.cluster.ZooKeeper.Timeout, leader.DefaultTimeout).Milliseconds()
	switch {
	case err != nil:
		return []finding{failed(check, err, "start ZooKeeper, or correct --zookeeper and --zookeeper-auth")}
	case granted.Milliseconds() < asked:
		return []finding{warned(check, detail, fmt.Sprintf("set maxSessionTimeout=%d in zoo.cfg, or lower --leader-timeout", asked))}
	case granted.Milliseconds() > asked:
		return []finding{warned(check, detail, fmt.Sprintf("set minSessionTimeout=%d in zoo.cfg, or raise --leader-timeout", asked))}
	}
	return []finding{passed(check, "it grants sessions of %s; %s leads", granted, cmp.Or(holder, "no scheduler"))}
}

func (d *doctor) checkEtcd(ctx context.Context) []finding {
	if !d.given("etcd") {
		return nil
	}
	const check = "etcd"
	const fix = "start etcd, or correct --etcd and its login or certificates"
	key, err := d.etcd.Open()
	if err != nil {
		return []finding{failed(check, err, fix)}
	}
	defer key.Close()
	value, err := key.Get(ctx)
	switch {
	case err != nil:
		return []finding{failed(check, err, fix)}
	case value.Commit == "":
		return []finding{passed(check, "it answers; no watcher has written a commit yet")}
	}
	return []finding{passed(check, "it names the commit %.10s", value.Commit)}
}

func (d *doctor) checkGit(ctx context.Context) []finding {
	if !d.given("git") {
		return nil
	}
	const check = "git"
	const fix = "correct --git and --branch, and --git-token or --git-ssh-key and --git-known-hosts"
	remote, err := d.git.Remote()
	if err != nil {
		return []finding{failed(check, err, fix)}
	}
	tip, err := remote.Tip(ctx)
	if err != nil {
		return []finding{failed(check, err, fix)}
	}
	return []finding{passed(check, "%s is at the commit %.10s", remote, tip)}
}

// checkBucket asks for an object that does not exist. S3 answers "not found" only to a caller that may list the bucket.
func (d *doctor) checkBucket(ctx context.Context) []finding {
	if !d.given("log-bucket") {
		return nil
	}
	const check = "log-bucket"
	logs, err := d.cluster.LogBucket.Open()
	if err != nil {
		return []finding{failed(check, err, "correct that setting")}
	}
	_, err = logs.Get(ctx, "medusa-doctor")
	readsLogs := d.is("web") || d.standalone()
	switch {
	case errors.Is(err, fs.ErrPermission) && !readsLogs:
		return []finding{warned(check, fmt.Sprintf("%s answers, and does not let this process read", logs),
			"nothing, for a worker or a scheduler; the web needs s3:ListBucket and s3:GetObject")}
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return []finding{failed(check, fmt.Sprintf("%s: %v", logs, err),
			"make the bucket, or correct its endpoint, its region and the AWS credentials, which need s3:ListBucket and s3:GetObject")}
	}
	return []finding{passed(check, "%s can be read; writing was not tried", logs)}
}

package livecommit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	// CommitKey holds the bare hash.
	CommitKey = "/medusa/airflow/config"
	// SequenceKey holds a decimal number, written in the same transaction.
	SequenceKey = "/medusa/airflow/sequence"

	callTimeout = 5 * time.Second
)

// Etcd is a Key in etcd.
type Etcd struct {
	config                 clientv3.Config
	commitKey, sequenceKey string

	mu     sync.Mutex
	client *clientv3.Client
}

// NewEtcd checks the options, and does not connect yet.
func NewEtcd(options EtcdOptions) (*Etcd, error) {
	config, err := options.config()
	if err != nil {
		return nil, err
	}
	prefix := strings.TrimRight(options.Prefix, "/")
	return &Etcd{config: config, commitKey: prefix + CommitKey, sequenceKey: prefix + SequenceKey}, nil
}

// Get implements Key.
func (e *Etcd) Get(ctx context.Context) (Value, error) {
	response, err := e.transact(ctx, nil, clientv3.OpGet(e.commitKey), clientv3.OpGet(e.sequenceKey))
	if err != nil {
		return Value{}, err
	}
	value := Value{readAt: response.Header.Revision}
	if found := response.Responses[0].GetResponseRange().Kvs; len(found) > 0 {
		value.Commit = strings.ToLower(strings.TrimSpace(string(found[0].Value)))
		value.writtenAt = found[0].ModRevision
		value.ByHand = true
	}
	if found := response.Responses[1].GetResponseRange().Kvs; len(found) > 0 {
		// The bound leaves room to count on from any number that is accepted.
		if sequence, err := strconv.ParseUint(string(found[0].Value), 10, 62); err == nil {
			value.Sequence = int64(sequence)
			value.ByHand = value.ByHand && found[0].ModRevision != value.writtenAt
		}
	}
	return value, nil
}

// Swap implements Key.
func (e *Etcd) Swap(ctx context.Context, old Value, commit string, sequence int64) (bool, error) {
	unchanged := []clientv3.Cmp{clientv3.Compare(clientv3.ModRevision(e.commitKey), "=", old.writtenAt)}
	response, err := e.transact(ctx, unchanged,
		clientv3.OpPut(e.commitKey, commit),
		clientv3.OpPut(e.sequenceKey, strconv.FormatInt(sequence, 10)))
	if err != nil {
		return false, err
	}
	return response.Succeeded, nil
}

// Wait implements Key.
func (e *Etcd) Wait(ctx context.Context, seen Value) error {
	client, err := e.connect()
	if err != nil {
		return e.explain(err)
	}
	// A member that is cut off from its leader would otherwise stay silent.
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	for response := range client.Watch(ctx, e.commitKey, clientv3.WithRev(seen.readAt+1)) {
		switch {
		case response.CompactRevision != 0:
			return ErrCompacted
		case response.Err() != nil:
			return cmp.Or(ctx.Err(), e.explain(response.Err()))
		case len(response.Events) > 0:
			return nil
		}
	}
	return cmp.Or(ctx.Err(), e.explain(errors.New("the watch was closed")))
}

func (e *Etcd) transact(ctx context.Context, conditions []clientv3.Cmp, operations ...clientv3.Op) (*clientv3.TxnResponse, error) {
	client, err := e.connect()
	if err != nil {
		return nil, e.explain(err)
	}
	ctx, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), callTimeout)
	defer cancel()
	response, err := client.Txn(ctx).If(conditions...).Then(operations...).Commit()
	if err != nil {
		// A new client dials and logs in at once, but this client would back off for up to two minutes.
		e.Close()
		return nil, e.explain(err)
	}
	return response, nil
}

// connect makes the client at the first call. With a user, making a client fails while etcd is down.
func (e *Etcd) connect() (client *clientv3.Client, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.client == nil {
		e.client, err = clientv3.New(e.config)
	}
	return e.client, err
}

func (e *Etcd) explain(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no answer within %s", callTimeout)
	}
	return fmt.Errorf("etcd at %s: %w", strings.Join(e.config.Endpoints, ","), err)
}

// Close drops the connection. A later call makes a new one.
func (e *Etcd) Close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.client != nil {
		_ = e.client.Close() // It reports only that it was cancelled.
	}
	e.client = nil
}

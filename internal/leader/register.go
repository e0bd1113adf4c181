package leader

import (
	"bytes"
	"errors"
	"path"

	"github.com/go-zookeeper/zk"

	"github.com/medusa-scheduler/medusa/internal/service"
)

// Register keeps info in /airflow/brokers/<address>, in the background, until Close. The node's time of
// modification is the heartbeat.
func (z *ZooKeeper) Register(address string, info []byte) {
	node, info := path.Join(z.chroot, brokersPath, address), bytes.Clone(info)
	refusals := &service.Outage{Logger: z.config.Logger, Job: "register as " + node + " in ZooKeeper"}
	go func() {
		for s, err := z.session(z.ctx); err == nil; s, err = z.session(z.ctx) {
			service.Every(s.ctx, s.refresh(), nil, func() {
				if err := s.beat(node, info); !linkFailed(err) {
					refusals.Note(s.ctx, err)
				}
			})
		}
	}()
}

func (s *session) beat(node string, info []byte) error {
	err := s.rewrite(node, info)
	if errors.Is(err, errNotOurs) { // the address is ours now, so the node's maker is gone
		err = s.conn.Delete(node, -1)
		if err == nil {
			err = zk.ErrNoNode
		}
	}
	if errors.Is(err, zk.ErrNoNode) {
		return s.create(node, info, zk.FlagEphemeral)
	}
	return err
}

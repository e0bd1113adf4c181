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
	node := path.Join(z.chroot, brokersPath, address)
	info = bytes.Clone(info)
	refusals := &service.Outage{Logger: z.config.Logger, Job: "register as " + node + " in ZooKeeper"}
	go func() {
		for {
			s, err := z.session(z.ctx)
			if err != nil {
				return
			}
			service.Every(s.ctx, s.refresh(), nil, func() {
				err := s.heartbeat(node, info)
				if !linkFailed(err) {
					refusals.Note(s.ctx, err)
				}
			})
		}
	}()
}

func (s *session) heartbeat(node string, info []byte) error {
	err := s.rewrite(node, info)
	if errors.Is(err, errNotOurs) {
		// The address is ours now, so the process that made the node is gone.
		if err := s.conn.Delete(node, -1); err != nil && !errors.Is(err, zk.ErrNoNode) {
			return err
		}
	} else if !errors.Is(err, zk.ErrNoNode) {
		return err
	}
	return s.create(node, info, zk.FlagEphemeral)
}

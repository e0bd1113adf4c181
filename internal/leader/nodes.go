package leader

import (
	"errors"
	"path"

	"github.com/go-zookeeper/zk"
)

var errNotOurs = errors.New("it belongs to another process")

// create makes a node, and the parents that it lacks.
func (s *session) create(node string, data []byte, flags int32) error {
	access := zk.WorldACL(zk.PermAll)
	if s.z.config.Auth != "" {
		access = append(zk.AuthACL(zk.PermAll), zk.WorldACL(zk.PermRead)...)
	}
	_, err := s.conn.Create(node, data, flags, access)
	if !errors.Is(err, zk.ErrNoNode) {
		return err
	}
	err = s.create(path.Dir(node), nil, zk.FlagPersistent)
	if err != nil && !errors.Is(err, zk.ErrNodeExists) {
		return err
	}
	_, err = s.conn.Create(node, data, flags, access)
	return err
}

func (s *session) owns(stat *zk.Stat) bool {
	return stat.EphemeralOwner != 0 && stat.EphemeralOwner == s.conn.SessionID()
}

// rewrite proves with a write that a node is ours, because a read may be out of date. Otherwise it gives zk.ErrNoNode,
// errNotOurs or the request's failure.
func (s *session) rewrite(node string, data []byte) error {
	_, stat, err := s.conn.Get(node)
	if err != nil {
		return err
	}
	if !s.owns(stat) {
		return errNotOurs
	}
	stat, err = s.conn.Set(node, data, stat.Version)
	if err != nil {
		return err
	}
	// Another process may have replaced the node between the two requests.
	if !s.owns(stat) {
		return errNotOurs
	}
	return nil
}

// Package broker carries hints between Medusa's processes: the ids of attempts that await a worker, wake-ups, and news
// of what has changed. NewMemory serves components that share a process, and DialRabbitMQ serves a cluster.
//
// # States
//
// The link to RabbitMQ (link.go) holds a session of two connections, one to publish and one to consume:
//
//	down ─both connections open→ up ─either connection closes→ down
//	up ─the server raises an alarm→ blocked ─the alarm clears→ up
//
// An offer of an attempt goes this way (publisher.go, consumer.go):
//
//	in the backlog ─RabbitMQ confirms it→ queued ─Next→ delivered ─Ack→ gone
//
// # What is always true
//
//   - The database is the truth, so a message that is lost, doubled or late costs only time.
//   - Publish, Wake and Tell never block, whatever the state of the link.
//   - A subscription holds at most one unacknowledged offer of each queue. Close gives those offers back.
//   - Only the link dials. Publishing, consuming and listening each start again on the link's next session.
//
// # How it fails
//
//   - A queue's node is down. Workers then find their attempts in the database, as Healthy tells them to look more often.
//   - The connection is lost. The link dials again, each node in turn, and unconfirmed offers are sent again. Listeners are woken when the
//     link is back, because they may have missed a message.
//   - The backlog is full, or the server refuses a queue. The offer is dropped, and the scheduler's sweep repeats it.
//   - The server stops answering, with no alarm. The publisher closes the connection after stallTimeout.
//   - A message cannot be read. An offer is logged and dropped, and news counts as "anything may have changed".
//
// Healthy gives the reason while the link is down or blocked, or while the server refuses a request.
package broker

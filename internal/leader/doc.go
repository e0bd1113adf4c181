// Package leader decides which scheduler leads. Safety does not rest on this package: the term in the database fences a
// scheduler that wrongly thinks it still leads. Sole and Home serve a single scheduler, and ZooKeeper serves a cluster.
//
// # States
//
// A process has one ZooKeeper session at a time (session.go). When a session ends, the process opens the next one:
//
//	connecting ─logs in→ usable ─it expires, has no server for its timeout, or its lead ends→ ended
//
// Within a usable session, a scheduler campaigns for the node /airflow/scheduler/running (campaign.go):
//
//	standing by ─creates the node, and proves that with a write→ leading ─resigns, or fails as below→ the session ends
//
// A standby watches the node, and tries again as soon as the node is removed.
//
// # What is always true
//
//   - The leader's node and the registrations are ephemeral, so they vanish with the session that made them.
//   - A session that has ended is never used again, so no late request can touch a successor's node.
//   - The leader never deletes its node. It gives the node up by ending its session.
//   - The leader's lease is nine tenths of the session's timeout, from before its last confirmed write was sent. So the
//     leading context ends before the server can give the node to another scheduler.
//
// # How it fails
//
//   - No server answers. The lease runs out and the lead ends. The process dials until a server is back.
//   - The process dies or is paused. The server removes its nodes after the timeout, and a standby wins.
//   - The scheduler hangs while its process lives. Alive then gives false, and the lead ends after the timeout.
//   - Someone removes the node. The lead ends at once.
//   - The server refuses the campaign, as for a node that is not ephemeral. Campaign tries again, and Healthy says why.
package leader

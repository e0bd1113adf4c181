// Package kjob runs a script as a Kubernetes Job, streams its log and says how it ended.
//
//	client, err := kjob.Connect(kjob.Config{})
//	...
//	outcome, err := client.Run(ctx, kjob.Spec{Image: "alpine:3", Script: "echo hello"},
//		kjob.FollowOptions{Log: os.Stdout})
//
// # Surviving a crash
//
// A caller that must not run a script twice takes the steps of [Client.Run] itself:
// [Client.Create] makes the Job suspended, the caller stores the [Ref], [Client.Resume] lets it run,
// [Client.Follow] gives the [Outcome], the caller stores that, and [Client.Delete] removes the Job.
// Each step can be repeated, from any process.
//
// # States
//
// The cluster holds all state, in an annotation of the Job:
//
//	created ─Resume→ resumed
//	   └────────────────┴─Stop, a timeout, or a start that cannot succeed→ stopped
//
// A Job never goes back to an earlier state.
//
// # What is always true
//
//   - Kubernetes never runs the script a second time by itself.
//   - A stop or a timeout is written on the Job before it is carried out. Whoever follows the Job next completes it,
//     and reports the same cause.
//   - The main container decides the outcome. The Job's status does not, as it comes seconds later, hides the cause
//     and waits for sidecars.
//   - Success needs an exit status of 0 from a pod that nobody was ending.
//   - "Not started" needs a pod that was never placed on a node, or a report from its node.
//   - The outcome never depends on the log.
//
// # How it fails
//
//   - The cluster does not answer. A follower waits for as long as that lasts.
//   - A watch falls behind. Watches, which all followers in a namespace share, only wake a follower. A conclusion that
//     is drawn from something's absence is first confirmed by a direct read.
//   - A log stream is cut or falls silent. It is reopened at the byte where it ended.
//   - The node rotates the log, or the container exits in a burst of output. A container whose program is a shell keeps
//     its output and prints it again. For any other, the gap is marked.
//   - The node stops reporting. The follower says so, and waits for proof that the container has ended. See [SilentNode].
//   - A queue manager preempts the Job. The outcome is [Interrupted], and a second pod is never let start (queue.go).
//   - The Job or its pod is removed before anybody has read the result. The outcome is [Lost].
package kjob

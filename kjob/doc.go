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
// The cluster holds all state. An annotation takes a Job from created to resumed, and from either
// to stopped, never back. A stop or a timeout is written on the Job before it is carried out,
// so whoever follows the Job next completes it and reports the same cause.
//
// # Truth
//
// The main container decides the outcome, not the Job's status, which comes seconds later, hides the
// cause and waits for sidecars. Success needs an exit status of 0 from a pod that nobody was ending.
// "Not started" needs a pod that was never placed, or the word of its node. Where the evidence
// has gone, the outcome is [Lost].
//
// # Failure
//
// Watches, shared by all followers in a namespace, wake a follower; a conclusion drawn from something's
// absence is first confirmed by a direct read. A log stream that is cut or silent is reopened at the byte
// where it ended. The outcome never depends on the log.
package kjob

package kjob

import "time"

// Cause says why a Job did not succeed.
type Cause string

// The causes of failure.
const (
	// Exited means that the script ended by itself, with a status other than 0.
	Exited Cause = "exit_code"
	// OutOfMemory means that the node reported a kill at the memory limit.
	OutOfMemory Cause = "out_of_memory"
	// Interrupted means that the pod was evicted, preempted or deleted, or lost its node.
	Interrupted Cause = "interrupted"
	// TimedOut means that the script ran past its timeout, and was ended.
	TimedOut Cause = "timed_out"
	// CouldNotStart means that the main container did not start, and now never will.
	CouldNotStart Cause = "could_not_start"
	// Stopped means that [Client.Stop] ended the Job.
	Stopped Cause = "stopped"
	// Lost means that the Job or its pod was removed before the result was read.
	Lost Cause = "lost"
)

// TemporaryFailure is the exit status by which an init container says that another try may succeed. It is EX_TEMPFAIL.
const TemporaryFailure = 75

// Outcome is how a Job ended.
type Outcome struct {
	Succeeded bool
	// Started is false only when it is proven that the main container never ran.
	Started bool
	// Cause is empty on success.
	Cause Cause
	// Permanent says, of a Job that never started, that the same Spec would fail the same way.
	Permanent bool
	// ExitCode is the main container's, if it gave one. It can be 0 for a Job that was interrupted.
	ExitCode *int
	// Message is one line for a person.
	Message string
	// TerminationMessage is what the main container wrote to /dev/termination-log.
	TerminationMessage string
	// Pod is the name of the pod, if there was one.
	Pod string
	// ImageDigest is the "sha256:..." of the image that ran, if known.
	ImageDigest string
	// StartedAt and FinishedAt are the container's, by its node's clock and to the second, or zero if unknown.
	StartedAt, FinishedAt time.Time
	// LogGap says why lines may be missing from the log, and is empty if none is known to be.
	LogGap string
}

// isPlainExit reports a container that seems to have ended by itself.
func (o Outcome) isPlainExit() bool {
	return o.Succeeded || o.Cause == Exited || o.Cause == OutOfMemory
}

package kjob

import (
	"encoding/json"
	"time"

	batchv1 "k8s.io/api/batch/v1"
)

// The labels and annotations in which kjob keeps its state.
const (
	ownPrefix    = "kjob/"
	labelManaged = ownPrefix + "managed"

	annotationState        = ownPrefix + "state"
	annotationSecret       = ownPrefix + "secret"
	annotationTimeout      = ownPrefix + "timeout"
	annotationStartTimeout = ownPrefix + "start-timeout"
	annotationStop         = ownPrefix + "stop"
	// annotationNeverStarted keeps the proof that a stopped pod had not started, after that pod has gone.
	annotationNeverStarted = ownPrefix + "never-started"
	// annotationEndsItself is how long after its start the container has promised to end itself.
	annotationEndsItself = ownPrefix + "ends-itself-after"
	// annotationQueued marks a Job that a queue manager holds, and annotationPod names the one pod of it that may start.
	annotationQueued = ownPrefix + "queued"
	annotationPod    = ownPrefix + "pod"

	stateCreated = "created"
	stateResumed = "resumed"
	stateStopped = "stopped"
)

// stopOrder says why a Job is being ended. It is stored in annotationStop.
type stopOrder struct {
	Cause     Cause  `json:"cause"`
	Message   string `json:"message"`
	Permanent bool   `json:"permanent,omitempty"`
	// MayHaveRun is set if someone else had suspended the Job, which removes a pod without trace.
	MayHaveRun bool `json:"mayHaveRun,omitempty"`
}

func (o stopOrder) encode() string {
	text, _ := json.Marshal(o) // strings and a bool cannot fail
	return string(text)
}

func stopOrderIn(annotations map[string]string) *stopOrder {
	var order stopOrder
	if json.Unmarshal([]byte(annotations[annotationStop]), &order) != nil || order.Cause == "" {
		return nil
	}
	return &order
}

// durationIn reads one of the Job's timeouts, or zero.
func durationIn(job *batchv1.Job, annotation string) time.Duration {
	if job == nil {
		return 0
	}
	duration, _ := time.ParseDuration(job.Annotations[annotation])
	return duration
}

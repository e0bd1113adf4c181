package podlog

import (
	_ "embed"
	"fmt"
	"regexp"

	corev1 "k8s.io/api/core/v1"
)

const (
	// CueAnnotation holds a follower's last cue. A pod has it, at first empty, only if it has a keeper.
	CueAnnotation = "kjob/log"
	cueDone       = "done"
)

//go:embed keeper.sh
var keeperSource string

// KeeperScript is keeper.sh without its comments and indentation, since every Job carries it.
var KeeperScript = regexp.MustCompile(`(?m)^\t*(#.*\n|\n)?`).ReplaceAllString(keeperSource, "")

// HasKeeper says whether a pod's main container runs under the keeper.
func HasKeeper(pod *corev1.Pod) bool {
	_, found := pod.Annotations[CueAnnotation]
	return found
}

// ExitMark is what the keeper adds to the container's termination message if the command ended before any signal to stop.
func ExitMark(pod *corev1.Pod, status int32) string {
	return fmt.Sprintf("%sexit %d]", markPrefix(string(pod.UID)), status)
}

func markPrefix(podUID string) string { return "[kjob " + podUID + " " }

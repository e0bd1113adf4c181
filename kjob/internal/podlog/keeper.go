package podlog

import (
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	// CueAnnotation holds a follower's last cue. A pod has it, at first empty, only if it has a keeper.
	CueAnnotation = "kjob/log"
	cueDone       = "done"
)

//go:embed keeper.sh
var keeperSource string

// keeperScript is keeper.sh without its comments and indentation, since every Job carries it.
var keeperScript = regexp.MustCompile(`(?m)^\t*(#.*\n|\n)?`).ReplaceAllString(keeperSource, "")

// KeeperCommand gives the words that make a shell run the keeper.
func KeeperCommand(shell string) []string {
	if path.Base(shell) == "bash" {
		return []string{shell, "-pc", keeperScript} // Without -p it would run the file that BASH_ENV names.
	}
	return []string{shell, "-c", keeperScript}
}

// HasKeeper says whether a pod's main container runs under the keeper.
func HasKeeper(pod *corev1.Pod) bool {
	_, found := pod.Annotations[CueAnnotation]
	return found
}

// CutExitMark takes the keeper's mark out of a container's termination message. The mark has the command's exit status,
// and is there only if the command ended before any signal to stop.
func CutExitMark(pod *corev1.Pod, message string) (rest string, status int32, found bool) {
	before, mark, found := strings.Cut(message, markPrefix(string(pod.UID))+"exit ")
	if _, err := fmt.Sscanf(mark, "%d]", &status); !found || err != nil {
		return message, 0, false
	}
	return before, status, true
}

func markPrefix(podUID string) string { return "[kjob " + podUID + " " }

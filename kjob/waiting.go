package kjob

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/medusa-scheduler/medusa/kjob/internal/state"
)

// severity says how likely it is that a wait will end by itself.
type severity int

const (
	routine   severity = iota // a step of every start
	transient                 // a fault that may clear, such as a full cluster or a registry that is down
	doubtful                  // something is missing, unless it is being created this moment
	hopeless                  // a fault that waiting cannot fix
)

// wait says why a main container has not started.
type wait struct {
	reason   string
	severity severity
	quota    bool
	// queued is set while a queue manager holds the Job, which is no part of the time that it may take to start.
	queued bool
}

// Registries and runtimes share no error codes, only phrases.
var (
	noSuchImage  = regexp.MustCompile(`(?i)not found|manifest unknown|name unknown|does not exist|no match for platform`)
	accessDenied = regexp.MustCompile(`(?i)unauthorized|access denied|authorization failed|403 Forbidden`)
	pullPreamble = regexp.MustCompile(`^.*(ErrImagePull:|desc =|failed to (pull and unpack image|resolve reference|resolve image)( "[^"]*")?:) `)
	quotaAmounts = regexp.MustCompile(`requested: (\S+), used: \S+, limited: (\S+)`)
)

// latestWarning gives the newest of an object's warnings that could explain why it is waiting, or nil.
func latestWarning(warnings []*corev1.Event) (latest *corev1.Event) {
	for _, event := range warnings {
		if explainsWait(event) && (latest == nil || state.Newer(event.ResourceVersion, latest.ResourceVersion)) {
			latest = event
		}
	}
	return latest
}

// explainsWait picks the warnings that delay a pod and show nowhere else.
func explainsWait(event *corev1.Event) bool {
	return slices.Contains([]string{
		"FailedCreate", "FailedMount", "FailedAttachVolume", "FailedMapVolume", "FailedCreatePodSandBox", "NetworkNotReady",
	}, event.Reason)
}

// waiting explains a Job that has neither started nor ended. The warning is the latest event
// about its pod or, if it has none, about the Job; it may be nil.
func (s snapshot) waiting(warning *corev1.Event) wait {
	switch {
	case s.pod != nil:
		return podWaiting(s.pod, warning)
	case state.IsSuspended(s.job) && isQueued(s.job):
		return queueWait(s.job)
	case state.IsSuspended(s.job):
		return wait{reason: "the Job is suspended"}
	case warning == nil || warning.Reason != "FailedCreate":
		return wait{reason: "the pod is being created"}
	}
	// A pod that is refused leaves no trace but this event.
	message := warning.Message
	_, detail, forbidden := strings.Cut(message, " is forbidden: ")
	if forbidden {
		message = detail // What comes before has a name that is new with each try.
	}
	w := wait{reason: "the pod cannot be created: " + message, severity: transient, quota: mentionsFullQuota(message)}
	refused := forbidden || strings.Contains(message, " is invalid") || strings.Contains(message, "denied the request")
	isClosing := strings.Contains(message, "because it is being terminated")
	mayClear := isClosing || w.quota && !exceedsWholeQuota(message)
	if refused && !mayClear {
		w.severity = doubtful
	}
	return w
}

func podWaiting(pod *corev1.Pod, warning *corev1.Event) wait {
	if pod.Spec.NodeName == "" {
		if scheduled := state.PodCondition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
			return wait{reason: "no node can take the pod: " + cmp.Or(scheduled.Message, scheduled.Reason), severity: transient}
		}
		return wait{reason: "the pod is waiting for a node"}
	}
	for _, status := range append(slices.Clone(pod.Status.InitContainerStatuses), state.MainContainer(pod)) {
		if w := containerWaiting(status); w.severity != routine {
			return w
		}
	}
	sandboxReady := state.PodCondition(pod, corev1.PodReadyToStartContainers).Status == corev1.ConditionTrue
	if warning != nil && !sandboxReady {
		// A volume that cannot be mounted shows only as an event. It stays after the fault has cleared,
		// while a large image is pulled, so it is no ground for giving up until it recurs.
		w := wait{reason: warning.Message, severity: transient}
		if warning.Reason == "FailedMount" && strings.HasSuffix(warning.Message, "not found") && warning.Count >= recurringMountFailures {
			w.severity = hopeless
		}
		return w
	}
	for _, status := range pod.Status.InitContainerStatuses {
		if status.State.Running != nil {
			return wait{reason: "the init container " + status.Name + " is running"}
		}
	}
	return wait{reason: "the node " + pod.Spec.NodeName + " is pulling the image and creating the container"}
}

// recurringMountFailures is reached after about eight seconds of the kubelet's back-off.
const recurringMountFailures = 5

func containerWaiting(status corev1.ContainerStatus) wait {
	exit := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
	lacksShell := exit != nil && exit.Reason == "StartError" && strings.Contains(exit.Message, string(Sh))
	if status.Name == resultContainer && lacksShell {
		return wait{reason: "the image " + status.Image + " has no shell, so another must read the result file", severity: hopeless}
	}
	waiting := status.State.Waiting
	if waiting == nil {
		return wait{}
	}
	message := cmp.Or(waiting.Message, waiting.Reason)
	switch waiting.Reason {
	case "", "ContainerCreating", "PodInitializing":
		return wait{}
	case "InvalidImageName", "ErrImageNeverPull":
		return wait{reason: "cannot use the image " + status.Image + ": " + message, severity: hopeless}
	case "ErrImagePull", "ImagePullBackOff":
		message = pullPreamble.ReplaceAllString(message, "")
		w := wait{reason: "cannot pull the image " + status.Image + ": " + message, severity: transient}
		if noSuchImage.MatchString(message) {
			w.severity = hopeless
		} else if accessDenied.MatchString(message) {
			w.severity = doubtful
		}
		return w
	case "CreateContainerConfigError":
		if !strings.Contains(message, "timed out") { // the node's own trouble in reading a Secret
			return wait{reason: "cannot configure the container: " + message, severity: doubtful}
		}
	}
	return wait{reason: "cannot create the container: " + message, severity: transient}
}

// exceedsWholeQuota reports a pod that would not fit even if it were alone.
func exceedsWholeQuota(message string) bool {
	match := quotaAmounts.FindStringSubmatch(message)
	if match == nil {
		return false
	}
	limits := parseAmounts(match[2])
	for name, requested := range parseAmounts(match[1]) {
		if limit, limited := limits[name]; limited && requested.Cmp(limit) > 0 {
			return true
		}
	}
	return false
}

func parseAmounts(list string) map[string]resource.Quantity {
	amounts := map[string]resource.Quantity{}
	for item := range strings.SplitSeq(list, ",") {
		name, amount, _ := strings.Cut(item, "=")
		if quantity, err := resource.ParseQuantity(amount); err == nil {
			amounts[name] = quantity
		}
	}
	return amounts
}

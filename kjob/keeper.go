package kjob

import (
	"cmp"
	"path"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/medusa-scheduler/medusa/kjob/internal/podlog"
)

// The volumes of the keeper, which package podlog describes. Each is mounted at a folder named like it.
const (
	keptVolume = "kjob-log"
	cuesVolume = "kjob-cues"
	// keeperName is the keeper's $0, and keeperWords counts the words that it puts before the command.
	keeperName  = "kjob-keeper"
	keeperWords = 8
)

var shells = []string{"sh", "ash", "bash", "dash"}

// addKeeper puts the main container's program under the keeper, and reports whether it could.
// Only a program that is itself a shell proves that the image has one.
func (b *podBuilder) addKeeper() bool {
	command := b.main.Command
	if len(command) == 0 || !slices.Contains(shells, path.Base(command[0])) || b.main.TTY {
		return false
	}
	kept := strconv.FormatInt(cmp.Or(b.spec.KeptLog, DefaultKeptLog), 10)
	deadline := strconv.FormatInt(keeperDeadline(b.pod), 10)
	keeper := podlog.KeeperCommand(command[0])
	keeper[2] = escape(keeper[2])
	keeper = append(keeper, keeperName, "/."+keptVolume, "/."+cuesVolume, kept, deadline)
	b.main.Command = append(keeper, command...)

	field := func(path string) *corev1.ObjectFieldSelector { return &corev1.ObjectFieldSelector{FieldPath: path} }
	cues := &corev1.DownwardAPIVolumeSource{Items: []corev1.DownwardAPIVolumeFile{
		{Path: "pod", FieldRef: field("metadata.uid")},
		{Path: "log", FieldRef: field("metadata.annotations['" + podlog.CueAnnotation + "']")},
		{Path: "storage", ResourceFieldRef: &corev1.ResourceFieldSelector{ContainerName: b.main.Name, Resource: "limits.ephemeral-storage"}},
	}}
	b.pod.Volumes = append(b.pod.Volumes,
		corev1.Volume{Name: keptVolume, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		corev1.Volume{Name: cuesVolume, VolumeSource: corev1.VolumeSource{DownwardAPI: cues}})
	b.main.VolumeMounts = append(b.main.VolumeMounts,
		corev1.VolumeMount{Name: keptVolume, MountPath: "/." + keptVolume},
		corev1.VolumeMount{Name: cuesVolume, MountPath: "/." + cuesVolume})
	return true
}

// keeperDeadline is how many seconds after its start the keeper kills the container, or 0 for never.
// A node that works has ended the pod by then.
func keeperDeadline(pod *corev1.PodSpec) int64 {
	if pod.ActiveDeadlineSeconds == nil {
		return 0
	}
	grace := cmp.Or(pod.TerminationGracePeriodSeconds, new(int64(corev1.DefaultTerminationGracePeriodSeconds)))
	return *pod.ActiveDeadlineSeconds + *grace
}

// removeKeeper undoes addKeeper, for a template that was saved from one of kjob's own Jobs.
func removeKeeper(template *corev1.PodTemplateSpec) {
	isKeepers := func(volume string) bool { return volume == keptVolume || volume == cuesVolume }
	delete(template.Annotations, podlog.CueAnnotation)
	pod := &template.Spec
	pod.Volumes = slices.DeleteFunc(pod.Volumes, func(v corev1.Volume) bool { return isKeepers(v.Name) })
	for i := range pod.Containers {
		container := &pod.Containers[i]
		container.VolumeMounts = slices.DeleteFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return isKeepers(m.Name) })
		if len(container.Command) > keeperWords && container.Command[3] == keeperName {
			container.Command = container.Command[keeperWords:]
		}
	}
}

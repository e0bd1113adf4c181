package kjob

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// SetupContainer is the name of the init container that runs a [Setup].
const SetupContainer = "kjob-setup"

// leastSetupMemory is the lowest memory limit of a Setup, whose needs have nothing to do with the script's.
var leastSetupMemory = resource.MustParse("256Mi")

// Setup is a command that fills a folder before any other container starts. If it fails, none does.
// It has the main container's user and resources, and none of that container's variables.
type Setup struct {
	// Image defaults to the main container's.
	Image   string
	Command []string
	// Folder is where the main container mounts a volume of the PodTemplate. The command finds that volume there too.
	Folder string
	// SecretEnv travels in the Job's Secret, and no other container has it.
	Env, SecretEnv map[string]string
}

func (b *podBuilder) addSetup() error {
	setup := b.spec.Setup
	if setup == nil {
		return nil
	}
	mounted := b.mountAt(setup.Folder)
	if mounted < 0 || len(setup.Command) == 0 {
		return rejectf("a Setup needs a command, and a folder at which the main container mounts a volume")
	}
	container := corev1.Container{
		Name:            SetupContainer,
		Image:           cmp.Or(setup.Image, b.main.Image),
		ImagePullPolicy: corev1.PullIfNotPresent,
		Command:         escapeAll(setup.Command),
		WorkingDir:      "/",
		Resources:       b.setupResources(),
		VolumeMounts:    []corev1.VolumeMount{b.main.VolumeMounts[mounted]},
	}
	container.VolumeMounts[0].ReadOnly = false
	container.SecurityContext = b.helperSecurity(container.Image)
	for _, name := range slices.Sorted(maps.Keys(setup.Env)) {
		container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: escape(setup.Env[name])})
	}
	for _, name := range slices.Sorted(maps.Keys(setup.SecretEnv)) {
		container.Env = append(container.Env, b.secretValue("setup", name, setup.SecretEnv[name]))
	}
	b.pod.InitContainers = slices.Insert(b.pod.InitContainers, 0, container)
	return nil
}

// setupResources are the main container's, so that the pod passes the same quota and needs no larger node.
func (b *podBuilder) setupResources() corev1.ResourceRequirements {
	common := func(list corev1.ResourceList) corev1.ResourceList {
		list = list.DeepCopy()
		maps.DeleteFunc(list, func(name corev1.ResourceName, _ resource.Quantity) bool {
			return name != corev1.ResourceCPU && name != corev1.ResourceMemory
		})
		return list
	}
	own := corev1.ResourceRequirements{Requests: common(b.main.Resources.Requests), Limits: common(b.main.Resources.Limits)}
	if limit, limited := own.Limits[corev1.ResourceMemory]; limited && limit.Cmp(leastSetupMemory) < 0 {
		own.Limits[corev1.ResourceMemory] = leastSetupMemory
	}
	return b.limits.fit(own)
}

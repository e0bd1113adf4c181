package worker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Privileges are what a pod could take over its node with. An environment refuses those that it does not list.
var Privileges = []string{"privileged", "capabilities", "host-path", "host-network", "host-pid", "host-ipc"}

// demand is a privilege, with the part of a pod that needs it.
type demand struct{ privilege, what string }

func (e *Environment) checkPrivileges(pod *corev1.PodTemplateSpec) error {
	for _, d := range demands(pod) {
		if !slices.Contains(e.Privileges, d.privilege) {
			return fmt.Errorf("this environment does not let tasks use %s; its workers can, with --allow-pod %s", d.what, d.privilege)
		}
	}
	return nil
}

func demands(template *corev1.PodTemplateSpec) (all []demand) {
	pod := &template.Spec
	need := func(asked bool, privilege, what string) {
		if asked {
			all = append(all, demand{privilege, what})
		}
	}
	confinement := func(seccomp *corev1.SeccompProfile, appArmor *corev1.AppArmorProfile, seLinux *corev1.SELinuxOptions, windows *corev1.WindowsSecurityContextOptions) {
		need(seccomp != nil && seccomp.Type == corev1.SeccompProfileTypeUnconfined, "privileged", "an unconfined seccomp profile")
		need(appArmor != nil && appArmor.Type == corev1.AppArmorProfileTypeUnconfined, "privileged", "an unconfined AppArmor profile")
		need(seLinux != nil && seLinux.Type+seLinux.User+seLinux.Role != "", "privileged", "an SELinux type, user or role of their own")
		need(windows != nil && isTrue(windows.HostProcess), "privileged", "a host process")
	}
	need(pod.HostNetwork, "host-network", "the node's network")
	need(pod.HostPID, "host-pid", "the node's processes")
	need(pod.HostIPC, "host-ipc", "the node's IPC")
	if s := pod.SecurityContext; s != nil {
		confinement(s.SeccompProfile, s.AppArmorProfile, s.SELinuxOptions, s.WindowsOptions)
	}
	for key, value := range template.Annotations {
		need(strings.HasPrefix(key, corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix) && value == "unconfined", "privileged", "an unconfined AppArmor profile")
	}
	for _, volume := range pod.Volumes {
		if volume.HostPath != nil {
			need(true, "host-path", "the node's path "+volume.HostPath.Path)
		}
	}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, port := range container.Ports {
			need(port.HostPort != 0, "host-network", fmt.Sprint("the node's port ", port.HostPort))
		}
		s := cmp.Or(container.SecurityContext, &corev1.SecurityContext{})
		need(isTrue(s.Privileged), "privileged", "a privileged container")
		need(s.ProcMount != nil && *s.ProcMount != corev1.DefaultProcMount, "privileged", "an unmasked /proc")
		confinement(s.SeccompProfile, s.AppArmorProfile, s.SELinuxOptions, s.WindowsOptions)
		for _, capability := range cmp.Or(s.Capabilities, &corev1.Capabilities{}).Add {
			// Kubernetes's strictest standard lets a container that has dropped all the others keep this one.
			need(capability != "NET_BIND_SERVICE", "capabilities", "the added capability "+string(capability))
		}
	}
	return all
}

func isTrue(flag *bool) bool { return flag != nil && *flag }

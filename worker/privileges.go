package worker

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// Privileges are what a pod could take over its node with. An environment refuses those that it does not list.
var Privileges = []string{"privileged", "capabilities", "host-path", "host-network", "host-pid", "host-ipc"}

// harmlessCapability is the one that Kubernetes's strictest standard lets a container keep.
const harmlessCapability = "NET_BIND_SERVICE"

// privilegeUse is a privilege, with the part of a pod that needs it.
type privilegeUse struct {
	privilege string
	what      i18n.Text
}

func (e *Environment) checkPrivileges(pod *corev1.PodTemplateSpec) error {
	var uses privilegeUses
	uses.addPod(pod)
	for _, use := range uses {
		if !slices.Contains(e.Privileges, use.privilege) {
			return reasons.PrivilegeRefused.With(use.what, use.privilege).Err()
		}
	}
	return nil
}

// privilegeUses collects the privileges that a pod needs.
type privilegeUses []privilegeUse

func (u *privilegeUses) add(privilege string, what i18n.Text) {
	*u = append(*u, privilegeUse{privilege: privilege, what: what})
}

func (u *privilegeUses) addPod(template *corev1.PodTemplateSpec) {
	pod := &template.Spec
	if pod.HostNetwork {
		u.add("host-network", reasons.NodeNetwork.With())
	}
	if pod.HostPID {
		u.add("host-pid", reasons.NodeProcesses.With())
	}
	if pod.HostIPC {
		u.add("host-ipc", reasons.NodeIPC.With())
	}
	if security := pod.SecurityContext; security != nil {
		u.addConfinement(&corev1.SecurityContext{
			SeccompProfile:  security.SeccompProfile,
			AppArmorProfile: security.AppArmorProfile,
			SELinuxOptions:  security.SELinuxOptions,
			WindowsOptions:  security.WindowsOptions,
		})
	}
	for key, value := range template.Annotations {
		if strings.HasPrefix(key, corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix) && value == "unconfined" {
			u.add("privileged", reasons.UnconfinedAppArmor.With())
		}
	}
	for _, volume := range pod.Volumes {
		if volume.HostPath != nil {
			u.add("host-path", reasons.NodePath.With(volume.HostPath.Path))
		}
	}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		u.addContainer(&container)
	}
}

func (u *privilegeUses) addContainer(container *corev1.Container) {
	for _, port := range container.Ports {
		if port.HostPort != 0 {
			u.add("host-network", reasons.NodePort.With(port.HostPort))
		}
	}
	security := container.SecurityContext
	if security == nil {
		return
	}
	if isTrue(security.Privileged) {
		u.add("privileged", reasons.PrivilegedContainer.With())
	}
	if security.ProcMount != nil && *security.ProcMount != corev1.DefaultProcMount {
		u.add("privileged", reasons.UnmaskedProc.With())
	}
	u.addConfinement(security)
	for _, capability := range cmp.Or(security.Capabilities, &corev1.Capabilities{}).Add {
		if capability != harmlessCapability {
			u.add("capabilities", reasons.AddedCapability.With(capability))
		}
	}
}

// addConfinement covers the settings that a pod and a container both have.
func (u *privilegeUses) addConfinement(security *corev1.SecurityContext) {
	if seccomp := security.SeccompProfile; seccomp != nil && seccomp.Type == corev1.SeccompProfileTypeUnconfined {
		u.add("privileged", reasons.UnconfinedSeccomp.With())
	}
	if appArmor := security.AppArmorProfile; appArmor != nil && appArmor.Type == corev1.AppArmorProfileTypeUnconfined {
		u.add("privileged", reasons.UnconfinedAppArmor.With())
	}
	if seLinux := security.SELinuxOptions; seLinux != nil && seLinux.Type+seLinux.User+seLinux.Role != "" {
		u.add("privileged", reasons.OwnSELinux.With())
	}
	if windows := security.WindowsOptions; windows != nil && isTrue(windows.HostProcess) {
		u.add("privileged", reasons.HostProcess.With())
	}
}

func isTrue(flag *bool) bool { return flag != nil && *flag }

package kjob

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	scriptKey    = "script"
	scriptFolder = "/.kjob"
	// chooseBash joins stderr to stdout, as two pipes would not keep the order of their lines.
	chooseBash = `exec 2>&1; if command -v bash >/dev/null; then exec bash "$@"; fi; exec /bin/sh "$@"`
)

// podBuilder lays a Spec over a pod template.
type podBuilder struct {
	spec       Spec
	pod        *corev1.PodSpec
	main       *corev1.Container
	limits     containerLimits
	secretName string
	secretData map[string][]byte
}

func (b *podBuilder) build() error {
	b.secretData = map[string][]byte{}
	b.pod.RestartPolicy = corev1.RestartPolicyNever
	b.pod.ServiceAccountName = cmp.Or(b.spec.ServiceAccount, b.pod.ServiceAccountName)
	b.pod.EnableServiceLinks = cmp.Or(b.pod.EnableServiceLinks, new(false))
	if b.spec.Timeout > 0 {
		b.pod.ActiveDeadlineSeconds = new(backstopSeconds(b.spec))
	}
	b.main.WorkingDir = cmp.Or(b.spec.WorkingDir, b.main.WorkingDir)
	b.setProgram()
	b.setEnv()
	b.addSecretRefs()
	if err := b.setImage(); err != nil {
		return err
	}
	if err := b.setResource(corev1.ResourceCPU, b.spec.CPU); err != nil {
		return err
	}
	if err := b.setResource(corev1.ResourceMemory, b.spec.Memory); err != nil {
		return err
	}
	if len(b.spec.Concealed) > 0 {
		b.conceal()
	}
	if err := b.addDefaultRequests(); err != nil {
		return err
	}
	b.addResultReader()
	return b.addSetup()
}

func (b *podBuilder) containers() (all []*corev1.Container) {
	for _, list := range [][]corev1.Container{b.pod.InitContainers, b.pod.Containers} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}

func (b *podBuilder) setProgram() {
	switch {
	case b.spec.Script != "":
		b.main.Command = escapeAll(b.scriptCommand())
	case len(b.spec.Command) > 0:
		b.main.Command = escapeAll(b.spec.Command)
	default:
		return
	}
	b.main.Args = nil
	// Process 1 ignores SIGTERM unless it traps it, so every stop would take the whole grace period.
	// Sharing gives that place to the pod's sandbox, but would show the script to a sidecar.
	isAlone := len(b.pod.Containers) == 1 && len(b.pod.InitContainers) == 0
	if b.pod.ShareProcessNamespace == nil && !b.pod.HostPID && isAlone {
		b.pod.ShareProcessNamespace = new(true)
	}
}

func (b *podBuilder) scriptCommand() []string {
	shell := []string{string(cmp.Or(b.spec.Shell, Sh))}
	if b.spec.Shell == BashOrSh {
		shell = []string{string(Sh), "-c", chooseBash, "kjob"}
	}
	script := b.spec.Script
	readsAsOption := script[0] == '-' || script[0] == '+'
	if !b.spec.SecretScript && !readsAsOption && checkArgument("", script) == nil {
		return append(shell, "-c", script)
	}
	b.secretData[scriptKey] = []byte(script)
	b.mount("kjob-script", scriptFolder, corev1.SecretVolumeSource{
		SecretName: b.secretName, Items: []corev1.KeyToPath{{Key: scriptKey, Path: scriptKey}},
	})
	return append(shell, path.Join(scriptFolder, scriptKey))
}

func (b *podBuilder) setEnv() {
	for _, name := range slices.Sorted(maps.Keys(b.spec.Env)) {
		b.setVariable(corev1.EnvVar{Name: name, Value: escape(b.spec.Env[name])})
	}
	for _, name := range slices.Sorted(maps.Keys(b.spec.SecretEnv)) {
		b.setVariable(b.secretValue("env", name, b.spec.SecretEnv[name]))
	}
}

// secretValue puts a variable's value in the Job's Secret, under a key that begins with prefix.
func (b *podBuilder) secretValue(prefix, name, value string) corev1.EnvVar {
	// A Secret's keys allow fewer characters than a variable's name.
	key := fmt.Sprintf("%s-%.8x", prefix, sha256.Sum256([]byte(name)))
	b.secretData[key] = []byte(value)
	return secretVariable(name, b.secretName, key)
}

func (b *podBuilder) addSecretRefs() {
	for i, ref := range b.spec.Secrets {
		switch {
		case ref.MountPath != "":
			b.mount(fmt.Sprintf("kjob-secret-%d", i), ref.MountPath, corev1.SecretVolumeSource{SecretName: ref.Name})
		case ref.Key != "":
			b.setVariable(secretVariable(ref.Env, ref.Name, ref.Key))
		default:
			b.main.EnvFrom = append(b.main.EnvFrom, corev1.EnvFromSource{
				SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: ref.Name}},
			})
		}
	}
}

func (b *podBuilder) setImage() error {
	b.main.Image = cmp.Or(b.spec.Image, b.main.Image)
	if b.main.Image == "" {
		return rejectf("there is no image to run in: name one")
	}
	if strings.ContainsFunc(b.main.Image, unicode.IsSpace) {
		return rejectf("%q cannot name an image: it holds white space", b.main.Image)
	}
	for _, name := range b.spec.PullSecrets {
		b.pod.ImagePullSecrets = append(b.pod.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	wanted := cmp.Or(corev1.PullPolicy(b.spec.PullPolicy), b.main.ImagePullPolicy, defaultPullPolicy(b.main.Image))
	for _, policy := range []corev1.PullPolicy{corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever} {
		if strings.EqualFold(string(wanted), string(policy)) {
			b.main.ImagePullPolicy = policy
			return nil
		}
	}
	return rejectf("%q is not a pull policy: use Always, IfNotPresent or Never", wanted)
}

func defaultPullPolicy(image string) corev1.PullPolicy {
	if _, tag, _ := strings.Cut(path.Base(image), ":"); tag == "" || tag == "latest" {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}

func (b *podBuilder) setResource(name corev1.ResourceName, amount string) error {
	if amount == "" {
		return nil
	}
	quantity, err := parseAmount(name, amount)
	if err != nil {
		return err
	}
	resources := &b.main.Resources
	resources.Requests = withAmount(resources.Requests, name, quantity)
	resources.Limits = withAmount(resources.Limits, name, quantity)
	return nil
}

func parseAmount(name corev1.ResourceName, amount string) (resource.Quantity, error) {
	least := resource.MustParse("1m")
	examples := "500m or 2"
	if name == corev1.ResourceMemory {
		least = resource.MustParse("1M")
		examples = "512Mi or 2Gi" // "512m" is half a byte
	}
	quantity, err := resource.ParseQuantity(amount)
	if err != nil || quantity.Cmp(least) < 0 {
		return quantity, rejectf("%q is not a usable amount of %s: write it like %s", amount, name, examples)
	}
	return quantity, nil
}

// setVariable replaces a variable where it stands, since later ones in a template may refer to it.
func (b *podBuilder) setVariable(variable corev1.EnvVar) {
	if i := slices.IndexFunc(b.main.Env, func(v corev1.EnvVar) bool { return v.Name == variable.Name }); i >= 0 {
		b.main.Env[i] = variable
		return
	}
	b.main.Env = append(b.main.Env, variable)
}

// mountAt gives the index of the main container's mount at a folder, or -1.
func (b *podBuilder) mountAt(folder string) int {
	return slices.IndexFunc(b.main.VolumeMounts, func(m corev1.VolumeMount) bool { return path.Clean(m.MountPath) == path.Clean(folder) })
}

func (b *podBuilder) mount(volume, folder string, source corev1.SecretVolumeSource) {
	b.pod.Volumes = append(b.pod.Volumes, corev1.Volume{Name: volume, VolumeSource: corev1.VolumeSource{Secret: &source}})
	b.main.VolumeMounts = append(b.main.VolumeMounts, corev1.VolumeMount{Name: volume, MountPath: folder, ReadOnly: true})
}

func secretVariable(name, secret, key string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{
		SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: key},
	}}
}

// escape guards text against the kubelet, which turns $$ into $ and expands $(NAME).
func escape(text string) string { return strings.ReplaceAll(text, "$", "$$") }

func escapeAll(words []string) []string {
	escaped := make([]string, len(words))
	for i, word := range words {
		escaped[i] = escape(word)
	}
	return escaped
}

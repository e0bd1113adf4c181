package kjob

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/medusa-scheduler/medusa/kjob/internal/podlog"
	"github.com/medusa-scheduler/medusa/kjob/internal/state"
)

const (
	// keepFinished is long so that a result outlives a follower that crashed.
	keepFinished = 24 * time.Hour
	// maxJobSize keeps a Job well within what etcd stores.
	maxJobSize = 1 << 20
)

// againstAutoscalers keeps Cluster Autoscaler and Karpenter from ending a script to save a node.
var againstAutoscalers = map[string]string{
	"cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
	"karpenter.sh/do-not-disrupt":                    "true",
}

// Render gives the Job that spec describes, ready to run, and the Secret that it needs, or nil.
// It needs no cluster. Every error is an [ErrRejected].
func Render(spec Spec) (*batchv1.Job, *corev1.Secret, error) {
	return render(spec, spec.Name, nil)
}

// Manifest gives what [Render] gives as YAML, without the values of SecretEnv or a SecretScript.
func Manifest(spec Spec) ([]byte, error) {
	job, secret, err := Render(spec)
	if err != nil {
		return nil, err
	}
	text, err := yaml.Marshal(struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        metav1.ObjectMeta `json:"metadata"`
		Spec            batchv1.JobSpec   `json:"spec"`
	}{TypeMeta: job.TypeMeta, Metadata: job.ObjectMeta, Spec: job.Spec})
	if err != nil || secret == nil {
		return text, err
	}
	maps.DeleteFunc(secret.Data, func(key string, _ []byte) bool { return key != scriptKey || spec.SecretScript })
	secretText, err := yaml.Marshal(secret)
	return slices.Concat(text, []byte("---\n"), secretText), err
}

func render(spec Spec, secretName string, limits containerLimits) (*batchv1.Job, *corev1.Secret, error) {
	if err := spec.validate(); err != nil {
		return nil, nil, err
	}
	template, err := ParseTemplate(spec.PodTemplate)
	if err != nil {
		return nil, nil, err
	}
	namespace := cmp.Or(spec.Namespace, template.Namespace)
	template.Namespace = ""

	main := ensureMainContainer(&template.Spec, cmp.Or(spec.MainContainer, mainContainerName))
	pod := podBuilder{spec: spec, pod: &template.Spec, main: main, secretName: secretName, limits: limits}
	if err := pod.build(); err != nil {
		return nil, nil, err
	}
	if pod.addKeeper() {
		template.Annotations = merged(template.Annotations, map[string]string{podlog.CueAnnotation: ""})
	}
	managed := map[string]string{labelManaged: "true"}
	template.Labels = merged(template.Labels, spec.Labels, managed)
	template.Annotations = merged(againstAutoscalers, template.Annotations, spec.Annotations)
	template.Annotations[state.MainAnnotation] = pod.main.Name

	job := &batchv1.Job{
		TypeMeta: metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"},
		ObjectMeta: metav1.ObjectMeta{
			Name: spec.Name, Namespace: namespace,
			Labels:      merged(kueueLabels(template.Labels), spec.Labels, managed),
			Annotations: merged(spec.Annotations, timeoutAnnotations(spec)),
		},
		Spec: batchv1.JobSpec{
			// Kubernetes must never run the script again by itself.
			BackoffLimit:            new(int32(0)),
			PodReplacementPolicy:    new(batchv1.Failed),
			TTLSecondsAfterFinished: new(int32(keepFinished.Seconds())),
			Template:                template,
		},
	}
	if job.Size() > maxJobSize {
		return nil, nil, rejectf("the Job's definition has %d bytes, and the limit is %d: shorten its variables or annotations",
			job.Size(), maxJobSize)
	}
	if len(pod.secretData) == 0 {
		return job, nil, nil
	}
	return job, &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Name: secretName, Namespace: namespace, Labels: managed},
		Data:       pod.secretData,
	}, nil
}

func timeoutAnnotations(spec Spec) map[string]string {
	annotations := map[string]string{}
	if spec.Timeout > 0 {
		annotations[annotationTimeout] = spec.Timeout.String()
	}
	if spec.StartTimeout > 0 {
		annotations[annotationStartTimeout] = spec.StartTimeout.String()
	}
	return annotations
}

// backstopSeconds is the pod's own deadline. The Job's would also count the wait for a quota, and delete the log.
func backstopSeconds(spec Spec) int64 {
	seconds := spec.Timeout.Seconds() + cmp.Or(spec.StartTimeout, DefaultStartTimeout).Seconds()
	return int64(min(math.Ceil(seconds), math.MaxInt32))
}

func merged(layers ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}

package kjob

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const mainContainerName = "main"

// ParseTemplate reads the PodTemplate of a [Spec]. Unknown fields are errors, since a misspelt one would be dropped unseen.
func ParseTemplate(text []byte) (corev1.PodTemplateSpec, error) {
	text, err := onlyDocument(text)
	if err != nil {
		return corev1.PodTemplateSpec{}, templateError(err)
	}
	var header metav1.TypeMeta
	if err := yaml.Unmarshal(text, &header); err != nil {
		return corev1.PodTemplateSpec{}, templateError(err)
	}
	var template corev1.PodTemplateSpec
	switch header.Kind {
	case "", "Pod":
		var pod corev1.Pod
		err = yaml.UnmarshalStrict(text, &pod)
		template = corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
	case "PodTemplate":
		var holder corev1.PodTemplate
		err = yaml.UnmarshalStrict(text, &holder)
		template = holder.Template
		template.Namespace = holder.Namespace
	case "Job":
		var job batchv1.Job
		err = yaml.UnmarshalStrict(text, &job)
		template = job.Spec.Template
		template.Namespace = job.Namespace
	default:
		err = fmt.Errorf("its kind is %s, not Pod, PodTemplate or Job", header.Kind)
	}
	if err != nil {
		return template, templateError(err)
	}
	// A template saved from a live object carries that object's identity.
	template.ObjectMeta = metav1.ObjectMeta{Namespace: template.Namespace, Labels: template.Labels, Annotations: template.Annotations}
	for _, label := range []string{batchv1.ControllerUidLabel, batchv1.JobNameLabel, "controller-uid", "job-name"} {
		delete(template.Labels, label)
	}
	delete(template.Annotations, annotationStop)
	removeKeeper(&template)
	return template, nil
}

// templateError keeps the innermost error: the outer ones only speak of converting YAML to JSON.
func templateError(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	if errors.Is(err, resource.ErrFormatWrong) || errors.Is(err, resource.ErrSuffix) {
		return rejectf("the pod template has an amount that Kubernetes cannot read; write requests and limits like 500m, 128Mi or 2Gi")
	}
	return rejectf("the pod template is not valid: %s", oneLine(err.Error()))
}

// ensureMainContainer gives the container that runs the script, adding one if the pod has none.
func ensureMainContainer(pod *corev1.PodSpec, name string) *corev1.Container {
	if len(pod.Containers) == 0 {
		pod.Containers = []corev1.Container{{}}
	}
	named := slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == name })
	main := &pod.Containers[max(named, 0)]
	main.Name = cmp.Or(main.Name, name)
	return main
}

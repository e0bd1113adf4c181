package kjob

import (
	"context"
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/medusa-scheduler/medusa/kjob/internal/kube"
	"github.com/medusa-scheduler/medusa/kjob/internal/state"
)

// Permission is a verb on a kind of object. Resource may end in a subresource, as pods/log does.
type Permission struct{ Verb, Group, Resource string }

func (p Permission) String() string { return p.Verb + " " + p.Resource }

// Permissions lists all that running Jobs takes.
func Permissions() (all []Permission) {
	for _, rule := range []struct{ group, resource, verbs string }{
		{"batch", "jobs", "create get list watch patch delete"},
		{"", "pods", "list watch patch delete"},
		{"", "pods/log", "get"},
		{"", "events", "list watch"},
		{"", "secrets", "create"},
	} {
		for verb := range strings.FieldsSeq(rule.verbs) {
			all = append(all, Permission{Verb: verb, Group: rule.group, Resource: rule.resource})
		}
	}
	return all
}

// Lacks asks the cluster which of the [Permissions] the credentials do not have in a namespace. It changes nothing.
func (c *Client) Lacks(ctx context.Context, namespace string) (lacking []Permission, err error) {
	for _, permission := range Permissions() {
		allowed, err := c.may(ctx, namespace, permission)
		if err != nil {
			return nil, apiError("cannot ask what is permitted", err)
		}
		if !allowed {
			lacking = append(lacking, permission)
		}
	}
	return lacking, nil
}

// may spells the review by hand, which keeps the types of a third API group out of the binary.
func (c *Client) may(ctx context.Context, namespace string, p Permission) (bool, error) {
	resource, subresource, _ := strings.Cut(p.Resource, "/")
	question, _ := json.Marshal(map[string]any{ // strings always marshal
		"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview",
		"spec": map[string]any{"resourceAttributes": map[string]string{
			"namespace": namespace, "verb": p.Verb, "group": p.Group, "resource": resource, "subresource": subresource,
		}},
	})
	answer, err := c.api.Core.Post().AbsPath("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews").
		SetHeader("Content-Type", "application/json").SetHeader("Accept", "application/json").Body(question).Do(ctx).Raw()
	if err != nil {
		return false, err
	}
	var review struct{ Status struct{ Allowed bool } }
	err = json.Unmarshal(answer, &review)
	return review.Status.Allowed, err
}

// Trial is what a cluster said of a Job that it did not store.
type Trial struct {
	// Warnings are the cluster's own. Pod Security only warns of a Job whose pod it will refuse.
	Warnings []string
	// PodTried is false if the credentials may not create pods, which running Jobs does not need.
	PodTried bool
	// Queued says that a queue manager would hold the Job. Queue names Kueue's queue, if the Job has one.
	Queued bool
	Queue  string
}

// DryRun has the cluster judge a Job, and then its pod, since most policies refuse only pods. It changes nothing.
// An error says what was refused. See [Retryable].
func (c *Client) DryRun(ctx context.Context, spec Spec) (Trial, error) {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	job, _, err := c.renderFor(ctx, spec)
	if err != nil {
		return Trial{}, err
	}
	var trial Trial
	dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	job, err = c.api.Jobs(job.Namespace).Create(kube.CollectWarnings(ctx, &trial.Warnings), job, dryRun)
	if err != nil {
		return trial, apiError("cannot create the Job", err)
	}
	trial.Queued = state.IsSuspended(job)
	trial.Queue = job.Labels[kueueQueue]

	pod := &corev1.Pod{ObjectMeta: job.Spec.Template.ObjectMeta, Spec: job.Spec.Template.Spec}
	pod.GenerateName = job.Name + "-"
	_, err = c.api.Pods(job.Namespace).Create(ctx, pod, dryRun)
	if lacksPermission(err) {
		return trial, nil
	}
	trial.PodTried = true
	return trial, apiError("cannot create the Job's pod", err)
}

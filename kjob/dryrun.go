package kjob

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/medusa-scheduler/medusa/kjob/internal/kube"
	"github.com/medusa-scheduler/medusa/kjob/internal/state"
)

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

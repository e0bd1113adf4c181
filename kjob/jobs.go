package kjob

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/medusa-scheduler/medusa/kjob/internal/kube"
)

// Ref identifies one Job. The UID tells it from a later Job of the same name.
type Ref struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid"`
}

// String gives namespace/name.
func (r Ref) String() string { return r.Namespace + "/" + r.Name }

// JobInfo describes a Job that [Client.List] found.
type JobInfo struct {
	Ref                 Ref
	Labels, Annotations map[string]string
	CreatedAt           time.Time
}

func refOf(job *batchv1.Job) Ref {
	return Ref{Namespace: job.Namespace, Name: job.Name, UID: string(job.UID)}
}

// Create makes the Job, suspended, and its Secret. A Job of that name that kjob made before is adopted
// as it is, with the secret values that it was first given. See [Retryable] for errors.
// If the Job was made and its Secret was not, both a Ref and an error are returned.
//
// The pod of a Job that a queue manager holds starts only while somebody follows the Job.
func (c *Client) Create(ctx context.Context, spec Spec) (Ref, error) {
	return c.create(ctx, spec, true)
}

// renderFor gives the Job as it is sent to this cluster.
func (c *Client) renderFor(ctx context.Context, spec Spec) (*batchv1.Job, *corev1.Secret, error) {
	// The random part means that a Secret of this name can only be this Job's, so we need no right to read Secrets.
	secretName := spec.Name + "-" + strings.ToLower(rand.Text()[:8])
	job, secret, err := render(spec, secretName, nil)
	if err != nil {
		return nil, nil, err
	}
	spec.Namespace = cmp.Or(job.Namespace, c.namespace)
	job.Namespace = spec.Namespace
	limits, err := c.limitsFor(ctx, spec, spec.Namespace)
	if len(limits) == 0 {
		return job, secret, err
	}
	return render(spec, secretName, limits)
}

func (c *Client) create(ctx context.Context, spec Spec, willBeFollowed bool) (Ref, error) {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	job, secret, err := c.renderFor(ctx, spec)
	if err != nil {
		return Ref{}, err
	}
	job.Annotations[annotationState] = stateCreated
	if secret != nil {
		job.Annotations[annotationSecret] = secret.Name
	}
	job, err = c.createOrAdopt(ctx, job, willBeFollowed)
	if err != nil {
		return Ref{}, err
	}
	if secret == nil || job.Annotations[annotationSecret] == "" || job.Annotations[annotationState] != stateCreated {
		return refOf(job), nil
	}
	secret.Name = job.Annotations[annotationSecret]
	secret.Namespace = job.Namespace
	secret.OwnerReferences = []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: job.Name, UID: job.UID}}
	secret.Immutable = new(true) // spares the node a watch
	_, err = c.api.Secrets(job.Namespace).Create(ctx, secret, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		err = nil
	}
	return refOf(job), apiError("cannot create the Job's Secret", err)
}

func (c *Client) createOrAdopt(ctx context.Context, job *batchv1.Job, willBeFollowed bool) (*batchv1.Job, error) {
	jobs := c.api.Jobs(job.Namespace)
	queued, err := c.isQueuedByCluster(ctx, job)
	if queued {
		markQueued(job, willBeFollowed)
	}
	job.Spec.Suspend = new(true)
	var created *batchv1.Job
	// A policy may allow only Jobs that are suspended, so the real request decides after a refusal.
	if err == nil || isRefusal(err) {
		created, err = jobs.Create(ctx, job, metav1.CreateOptions{})
	}
	if !apierrors.IsAlreadyExists(err) {
		return created, apiError("cannot create the Job", err)
	}
	existing, err := jobs.Get(ctx, job.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err), err == nil && existing.DeletionTimestamp != nil:
		return nil, fmt.Errorf("an earlier Job named %s is still being deleted", job.Name)
	case err != nil:
		return nil, apiError("cannot read the Job", err)
	case existing.Labels[labelManaged] == "":
		return nil, rejectf("a Job named %s exists, and kjob did not make it: choose another name", refOf(existing))
	}
	return existing, nil
}

// Resume lets a created Job run, as soon as its queue admits it if it has one. It does nothing to a Job that
// was resumed or stopped before, and gives [ErrNotFound] for one that has gone.
func (c *Client) Resume(ctx context.Context, ref Ref) error {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	// The usual Job takes one request. The answer to a patch does not say which of its tests failed.
	patchErr := c.patchToResume(ctx, ref, false)
	if !apierrors.IsInvalid(patchErr) && !apierrors.IsNotFound(patchErr) {
		return apiError("cannot resume the Job", patchErr)
	}
	job, err := c.getJob(ctx, ref)
	switch {
	case err != nil:
		return err
	case job == nil:
		return notFound(ref)
	case job.Annotations[annotationState] != stateCreated:
		return nil
	case isQueued(job):
		patchErr = c.patchToResume(ctx, ref, true)
	}
	return apiError("cannot resume the Job", patchErr)
}

func (c *Client) patchToResume(ctx context.Context, ref Ref, queued bool) error {
	annotation := func(name string) string { return "/metadata/annotations/" + strings.ReplaceAll(name, "/", "~1") }
	steps := []object{
		{"op": "test", "path": "/metadata/uid", "value": ref.UID},
		{"op": "test", "path": annotation(annotationState), "value": stateCreated},
		{"op": "replace", "path": annotation(annotationState), "value": stateResumed},
	}
	if !queued {
		steps = append(steps,
			object{"op": "test", "path": annotation(annotationQueued), "value": nil},
			object{"op": "replace", "path": "/spec/suspend", "value": false})
	}
	patch, _ := json.Marshal(steps) // strings and a bool cannot fail
	_, err := c.api.Jobs(ref.Namespace).Patch(ctx, ref.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
	return err
}

// getJob gives nil for a Job that is missing or has another UID.
func (c *Client) getJob(ctx context.Context, ref Ref) (*batchv1.Job, error) {
	job, err := c.api.Jobs(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && string(job.UID) != ref.UID {
		return nil, nil
	}
	return job, apiError("cannot read the Job", err)
}

// Find gives the Ref of a Job that kjob made, or [ErrNotFound]. An empty namespace is the client's.
func (c *Client) Find(ctx context.Context, namespace, name string) (Ref, error) {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	ref := Ref{Namespace: cmp.Or(namespace, c.namespace), Name: name}
	job, err := c.api.Jobs(ref.Namespace).Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return Ref{}, notFound(ref)
	case err != nil:
		return Ref{}, apiError("cannot read the Job", err)
	case job.Labels[labelManaged] == "":
		return Ref{}, rejectf("the Job %s was not made by kjob", ref)
	}
	return refOf(job), nil
}

// List gives the Jobs that kjob made and that carry all the given labels. An empty namespace is the client's.
func (c *Client) List(ctx context.Context, namespace string, withLabels map[string]string) ([]JobInfo, error) {
	selector, err := labels.ValidatedSelectorFromSet(merged(withLabels, map[string]string{labelManaged: "true"}))
	if err != nil {
		return nil, rejectf("cannot list Jobs: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	list, err := c.api.Jobs(cmp.Or(namespace, c.namespace)).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, apiError("cannot list Jobs", err)
	}
	infos := make([]JobInfo, len(list.Items))
	for i, job := range list.Items {
		infos[i] = JobInfo{Ref: refOf(&job), Labels: job.Labels, Annotations: job.Annotations, CreatedAt: job.CreationTimestamp.Time}
	}
	return infos, nil
}

// Delete removes the Job, and Kubernetes then removes its pods and its Secret. A Job that has gone is no error.
// To know that the container has ended, call [Client.Stop] first.
func (c *Client) Delete(ctx context.Context, ref Ref) error {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	err := c.api.Jobs(ref.Namespace).Delete(ctx, ref.Name, metav1.DeleteOptions{
		Preconditions:     metav1.NewUIDPreconditions(ref.UID),
		PropagationPolicy: new(metav1.DeletePropagationBackground), // the API's default leaves the pods running
	})
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return apiError("cannot delete the Job", err)
}

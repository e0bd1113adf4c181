package kjob

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"
)

// Start creates and resumes a Job, retrying what is worth it until the Spec's StartTimeout.
// onWaiting, which may be nil, is told why it retries. If Start fails it deletes what it made.
//
// The Job needs no follower. So if a queue manager preempts it while it has none, it may run again.
func (c *Client) Start(ctx context.Context, spec Spec, onWaiting func(reason string)) (Ref, error) {
	return c.start(ctx, spec, onWaiting, false)
}

func (c *Client) start(ctx context.Context, spec Spec, onWaiting func(reason string), willBeFollowed bool) (Ref, error) {
	if spec.Name == "" {
		spec.Name = JobName("kjob", rand.Text())
	}
	// A request that is broken off could leave a Job that we do not know of.
	uninterrupted := context.WithoutCancel(ctx)
	deadline := time.Now().Add(cmp.Or(spec.StartTimeout, DefaultStartTimeout))
	var ref Ref
	var err error
	var announced string
	for delay := tick; ctx.Err() == nil; delay = min(2*delay, 5*time.Second) {
		var created Ref
		created, err = c.create(uninterrupted, spec, willBeFollowed)
		ref = cmp.Or(created, ref)
		if err == nil && ctx.Err() == nil {
			err = c.Resume(uninterrupted, ref)
			if err == nil {
				return ref, nil
			}
		}
		if !Retryable(err) || time.Now().After(deadline) {
			break
		}
		if reason := oneLine(err.Error()); onWaiting != nil && reason != announced {
			announced = reason
			onWaiting(reason)
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
	}
	err = cmp.Or(ctx.Err(), err)
	if ref.UID != "" {
		err = errors.Join(err, c.Delete(uninterrupted, ref))
	}
	return Ref{}, err
}

// Run starts a Job, follows it and deletes it, also when ctx ends first.
// If only the deletion fails, it returns both the outcome and an error.
func (c *Client) Run(ctx context.Context, spec Spec, options FollowOptions) (Outcome, error) {
	spec.StartTimeout = cmp.Or(options.StartTimeout, spec.StartTimeout)
	ref, err := c.start(ctx, spec, options.OnWaiting, true)
	if err != nil {
		return Outcome{}, err
	}
	outcome, err := c.Follow(ctx, ref, options)
	return outcome, errors.Join(err, c.Delete(context.WithoutCancel(ctx), ref))
}

package imagecmd

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/flagset"
	"github.com/medusa-scheduler/medusa/internal/image"
	"github.com/medusa-scheduler/medusa/internal/mask"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/kjob"
)

const (
	// setupPod keeps the cluster's token from the commands, and so from the image.
	setupPod = `{"kind": "Pod", "spec": {"automountServiceAccountToken": false,
		"nodeSelector": {"kubernetes.io/os": "linux", "kubernetes.io/arch": %q}, "containers": [{"name": "main", "envFrom": %s}]}}`
	// endWait is how long a Job may take to be seen to have ended, after a call into it has failed.
	endWait   = 10 * time.Second
	execTries = 10
)

// setupJobs runs an image's set-up commands through kjob.
type setupJobs struct {
	out     *console.Console
	cluster kjob.Config
	spec    kjob.Spec
	secrets []string
	flags   *pflag.FlagSet
}

func (s *setupJobs) add(to *pflag.FlagSet, noCache *bool) {
	flags := pflag.NewFlagSet("setup", pflag.ContinueOnError)
	flags.BoolVar(noCache, "no-cache", false, "run the set-up commands although nothing that they see has changed")
	flagset.AddKubeconfig(flags, &s.cluster)
	flags.StringVar(&s.cluster.Namespace, "namespace", "", "the namespace of the set-up's Job (default: the context's)")
	flags.StringSliceVar(&s.spec.PullSecrets, "image-pull-secret", nil, "a Secret with which the Job pulls from the image's repository")
	flags.StringSliceVar(&s.secrets, "setup-secret", nil, "a Secret whose keys are variables of the set-up commands, and not of the image")
	flags.StringVar(&s.spec.CPU, "cpu", "", "the CPU of the Job, such as 500m")
	flags.StringVar(&s.spec.Memory, "memory", "", "the memory of the Job, such as 1Gi")
	cmdline.DurationVar(flags, &s.spec.Timeout, "setup-timeout", time.Hour, "how long the set-up may take")
	s.flags = flags
	to.AddFlagSet(flags)
}

func (s *setupJobs) warnOfUnusedFlags() {
	s.flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			s.out.Tell("warning: --%s has no effect, as there are no set-up commands", flag.Name)
		}
	})
}

// jobContainer is the main container of a Job.
type jobContainer struct {
	client *kjob.Client
	ref    kjob.Ref
}

// followAndVisit follows the Job while visit works in it. If both fail, the Job's own reason is the better one.
func (c jobContainer) followAndVisit(
	parent context.Context, options kjob.FollowOptions, visit func(context.Context, image.Container) error,
) error {
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	visited := make(chan error, 1)
	started := false
	options.OnStarted = func(time.Time) {
		started = true
		go func() {
			visited <- visit(ctx, c)
			time.AfterFunc(endWait, cancel)
		}()
	}
	outcome, err := c.client.Follow(ctx, c.ref, options)
	cancel()
	visitErr := errors.New("the Job ended without being seen to run")
	if started {
		visitErr = <-visited
	}
	switch {
	case err == nil && !outcome.Succeeded:
		return fmt.Errorf("the set-up failed: %s", outcome.Message)
	case err != nil && !errors.Is(err, context.Canceled):
		return err
	}
	if parent.Err() != nil {
		return parent.Err()
	}
	return visitErr
}

func (c jobContainer) Run(ctx context.Context, script string, stdin []byte) error {
	_, err := c.exec(ctx, []string{string(kjob.Sh), "-c", script}, stdin)
	return err
}

// exec gives what a program has printed. It runs the program again if the call may succeed then.
func (c jobContainer) exec(ctx context.Context, command []string, stdin []byte) (printed string, err error) {
	for range execTries {
		var input io.Reader
		if stdin != nil {
			input = bytes.NewReader(stdin)
		}
		var output bytes.Buffer
		err = c.client.Exec(ctx, c.ref, command, input, &output)
		if !kjob.Retryable(err) {
			return output.String(), err
		}
		if !service.Sleep(ctx, time.Second) {
			return "", ctx.Err()
		}
	}
	return "", err
}

func (c jobContainer) Download(ctx context.Context, path string, to io.Writer) error {
	return c.client.Download(ctx, c.ref, path, to)
}

// run is an image.Runner.
func (s *setupJobs) run(ctx context.Context, job image.Job, visit func(context.Context, image.Container) error) error {
	client, err := flagset.ReachKubernetes(ctx, s.cluster)
	if err != nil {
		return fmt.Errorf("set-up commands run in a Kubernetes Job, or else in your own builder with `medusa image export`: %w", err)
	}
	spec := s.spec
	spec.Name = kjob.JobName("image-setup", rand.Text())
	spec.Image = job.Image
	spec.Command = job.Command
	spec.PodTemplate = fmt.Appendf(nil, setupPod, job.Architecture, markedCopies(s.secrets))
	for _, name := range s.secrets {
		spec.Secrets = append(spec.Secrets, kjob.SecretRef{Name: name})
	}
	waiting := func(reason string) { s.out.Tell("Waiting: %s", reason) }
	ref, err := client.Start(ctx, spec, waiting)
	if err != nil {
		return err
	}
	s.out.Tell("Running the set-up in the Job %s.", ref)
	err = s.followMasked(ctx, jobContainer{client: client, ref: ref}, waiting, visit)
	if err := client.Delete(context.WithoutCancel(ctx), ref); err != nil {
		s.out.Tell("warning: the Job %s may remain: %v", ref, err)
	}
	return err
}

// followMasked shows the Job's output with the Secrets' values hidden. It learns them before visit lets the commands begin.
func (s *setupJobs) followMasked(
	ctx context.Context, container jobContainer, waiting func(string), visit func(context.Context, image.Container) error,
) error {
	masker := mask.New()
	log := mask.NewWriter(masker, s.out.Stderr)
	defer log.Flush()
	options := kjob.FollowOptions{Log: log, OnWaiting: waiting}
	return container.followAndVisit(ctx, options, func(ctx context.Context, visited image.Container) error {
		if len(s.secrets) > 0 {
			secrets, err := container.readSecrets(ctx)
			if err != nil {
				return err
			}
			masker.Add(secrets...)
		}
		return visit(ctx, visited)
	})
}

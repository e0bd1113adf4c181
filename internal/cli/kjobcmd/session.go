package kjobcmd

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"syscall"
	"time"

	"github.com/medusa-scheduler/medusa/kjob"
)

// maxFileSize is above the library's limit, so that the library's own message refuses a script that is a little too long.
const maxFileSize = 2 * kjob.MaxScriptSize

// session is one use of the command.
type session struct {
	process
	line   *kjob.CommandLine
	client *kjob.Client
}

func (s *session) run(ctx context.Context, words []string) error {
	spec, err := s.line.Spec(words, s.lookupEnv, func(name string) ([]byte, error) {
		return interruptible(ctx, func() ([]byte, error) { return s.readFile(name) })
	})
	if err != nil {
		return err
	}
	if strings.Contains(spec.Script, "\r\n") {
		s.say("warning: the script has Windows line ends, and a shell takes each carriage return as part of its line")
	}
	named := spec.Name != ""
	if !named {
		repository, _, _ := strings.Cut(path.Base(cmp.Or(spec.Image, "kjob")), ":")
		spec.Name = kjob.JobName(repository, rand.Text())
	}
	if s.line.DryRun {
		return s.printManifest(spec)
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	if named {
		if err := s.checkNameIsFree(ctx, spec); err != nil {
			return err
		}
	}
	ref, err := s.client.Start(ctx, spec, s.waiting)
	if err != nil {
		return err
	}
	if s.line.Detach {
		s.progress("created the Job %s; rejoin it with: %s", ref, s.attachCommand(ref))
		_, err := fmt.Fprintln(s.stdout, ref.Name)
		return err
	}
	s.progress("created the Job %s", ref)
	outcome, err := s.follow(ctx, ref)
	return s.conclude(ctx, ref, outcome, err)
}

func (s *session) attach(ctx context.Context, ref kjob.Ref) error {
	if s.line.Keep {
		s.progress("attached to the Job %s", ref)
	} else {
		s.progress("attached to the Job %s; Ctrl-C removes it", ref)
	}
	outcome, err := s.follow(ctx, ref)
	if err != nil && ctx.Err() == nil {
		s.line.Keep = true // This command only watches the Job, so its own failure must not end the Job.
	}
	return s.conclude(ctx, ref, outcome, err)
}

func (s *session) delete(ctx context.Context, ref kjob.Ref) error {
	if err := s.client.Delete(ctx, ref); err != nil {
		return err
	}
	s.progress("removed the Job %s", ref)
	return s.client.Stop(ctx, ref) // Stop waits for the container to end.
}

func (s *session) follow(ctx context.Context, ref kjob.Ref) (kjob.Outcome, error) {
	options := kjob.FollowOptions{
		Log:       s.stdout,
		OnWaiting: s.waiting,
		OnStarted: func(time.Time) { s.progress("started") },
		OnSilentNode: func(node *kjob.SilentNode) {
			if node != nil {
				s.say("the node %s has stopped answering, and the script may still be running there", node.Name)
			} else {
				s.say("the node answers again")
			}
		},
		OnOutage: func(err error) {
			if err != nil {
				s.progress("lost touch with Kubernetes, and will keep trying: %v", err)
			} else {
				s.progress("in touch with Kubernetes again")
			}
		},
	}
	return interruptible(ctx, func() (kjob.Outcome, error) { return s.client.Follow(ctx, ref, options) })
}

// conclude reports how following ended, removes the Job, and gives the command's result.
func (s *session) conclude(ctx context.Context, ref kjob.Ref, outcome kjob.Outcome, followErr error) error {
	result := followErr
	if followErr == nil {
		result = s.report(outcome)
	} else if errors.Is(followErr, syscall.EPIPE) {
		result = exitStatus(128 + syscall.SIGPIPE)
	}
	if s.line.Keep {
		s.progress("kept the Job; rejoin it with: %s", s.attachCommand(ref))
		return result
	}
	remove := s.client.Delete
	if ctx.Err() != nil {
		remove = s.delete
	}
	cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if err := remove(cleanup, ref); err != nil {
		s.say("warning: the Job %s or its pod may remain: %v", ref, err)
	}
	return result
}

func (s *session) report(outcome kjob.Outcome) exitStatus {
	if outcome.LogGap != "" {
		s.say("warning: %s", outcome.LogGap)
	}
	switch {
	case outcome.Succeeded:
		s.progress("%s", outcome.Message)
		return 0
	case outcome.Cause == kjob.CouldNotStart:
		s.say("could not start: %s", outcome.Message)
	default:
		s.say("%s", outcome.Message)
	}
	// The status of a script that was ended from outside is not its own.
	ownExit := outcome.Cause == kjob.Exited || outcome.Cause == kjob.OutOfMemory
	if ownExit && outcome.ExitCode != nil {
		return exitStatus(*outcome.ExitCode)
	}
	return noStatus
}

func (s *session) printManifest(spec kjob.Spec) error {
	manifest, err := kjob.Manifest(spec)
	if err != nil {
		return err
	}
	if len(spec.SecretEnv) > 0 {
		s.say("warning: the values of --secret-env are left out of the Secret")
	}
	_, err = s.stdout.Write(manifest)
	return err
}

func (s *session) connect(ctx context.Context) (err error) {
	s.client, err = kjob.Connect(s.line.Config)
	if err != nil {
		return err
	}
	err = s.client.Ping(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// find takes a Job's name, or the namespace/name that progress lines show.
func (s *session) find(ctx context.Context, name string) (kjob.Ref, error) {
	if err := s.connect(ctx); err != nil {
		return kjob.Ref{}, err
	}
	namespace := ""
	if before, after, found := strings.Cut(name, "/"); found {
		namespace, name = before, after
	}
	ref, err := s.client.Find(ctx, namespace, name)
	if errors.Is(err, kjob.ErrNotFound) {
		err = fmt.Errorf("%w: check --namespace; a Job is removed once its result has been read, or a day after it ends", err)
	}
	return ref, err
}

// checkNameIsFree keeps the library from adopting a Job, whose log would pass for this script's.
func (s *session) checkNameIsFree(ctx context.Context, spec kjob.Spec) error {
	job, _, err := kjob.Render(spec) // The pod template may name the namespace.
	if err != nil {
		return err
	}
	ref, err := s.client.Find(ctx, job.Namespace, job.Name)
	if err == nil {
		return fmt.Errorf("the Job %s already exists: choose another --name, or rejoin it with: %s", ref, s.attachCommand(ref))
	}
	if errors.Is(err, kjob.ErrNotFound) {
		return nil
	}
	return err
}

func (s *session) attachCommand(ref kjob.Ref) string {
	command := "kjob attach " + ref.String()
	if s.line.Config.Context != "" {
		command += " --context " + s.line.Config.Context
	}
	if s.line.Config.Kubeconfig != "" {
		command += " --kubeconfig " + s.line.Config.Kubeconfig
	}
	return command
}

func (s *session) readFile(name string) ([]byte, error) {
	source := s.stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		source = file
	}
	text, err := io.ReadAll(io.LimitReader(source, maxFileSize+1))
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("%s passes the limit of %d bytes", name, kjob.MaxScriptSize)
	}
	return text, err
}

func (s *session) waiting(reason string) { s.progress("waiting: %s", reason) }

func (s *session) progress(format string, args ...any) {
	if !s.line.Quiet {
		s.say(format, args...)
	}
}

// interruptible lets Ctrl-C through while work is stuck on a terminal or a full pipe.
func interruptible[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var result, nothing T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return nothing, ctx.Err()
	}
}

package kjob

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/medusa-scheduler/medusa/kjob/internal/state"
)

// downloadTries is how many times in a row a download may bring nothing.
const downloadTries = 5

// Exec runs a program in the Job's main container, which must be running. stdin may be nil.
// containerd ends stdin early if the program closes its stdout or stderr.
// It needs Kubernetes 1.30, and the verbs get and create on pods/exec.
// A program that fails, or a cluster that refuses, gives an [ErrRejected]. After any other error it may have run.
func (c *Client) Exec(ctx context.Context, ref Ref, command []string, stdin io.Reader, stdout io.Writer) error {
	seen := newView(ref)
	if err := seen.refresh(ctx, c); err != nil {
		return err
	}
	pod := seen.snapshot().pod
	if pod == nil {
		return finalError{ErrNotFound, fmt.Errorf("the Job %s has no pod", ref)}
	}
	address := c.api.Core.Get().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("exec").URL()
	address.RawQuery = url.Values{
		"container": {state.MainContainer(pod).Name},
		"command":   command,
		"stdin":     {strconv.FormatBool(stdin != nil)},
		"stdout":    {"true"},
		"stderr":    {"true"},
	}.Encode()
	executor, err := remotecommand.NewWebSocketExecutor(c.config, http.MethodGet, address.String())
	if err != nil {
		return err
	}
	var stderr bytes.Buffer
	err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: stdin, Stdout: stdout, Stderr: &stderr})
	if exit, ok := errors.AsType[exec.CodeExitError](err); ok {
		return rejectf("a program in the Job ended with status %d: %.500s", exit.Code, oneLine(stderr.String()))
	}
	if upgrade, ok := errors.AsType[*httpstream.UpgradeFailureError](err); ok {
		err = upgrade.Cause
	}
	return apiError("cannot run a program in the Job", err)
}

// Download copies a file of any size out of the Job's running main container, which must have sh, stat, tail and sha256sum.
// A stream that is cut resumes at the same byte, and the whole is checked against the file's SHA-256. See [Client.Exec].
func (c *Client) Download(ctx context.Context, ref Ref, path string, to io.Writer) error {
	var size int64
	var sum []byte
	describe := []string{string(Sh), "-ec", `stat -Lc %s -- "$1"; sha256sum <"$1"`, "kjob", path}
	err := retryDownload(ctx, func() (bool, error) {
		var about bytes.Buffer
		if err := c.Exec(ctx, ref, describe, nil, &about); err != nil {
			return false, err
		}
		_, err := fmt.Sscanf(about.String(), "%d\n%x", &size, &sum)
		return false, err
	})
	if err != nil {
		return fmt.Errorf("cannot download %s: %w", path, err)
	}
	hash := sha256.New()
	received := &countingWriter{to: io.MultiWriter(to, hash)}
	err = retryDownload(ctx, func() (bool, error) {
		start := received.bytes
		err := c.Exec(ctx, ref, []string{"tail", "-c", fmt.Sprintf("+%d", start+1), "--", path}, nil, received)
		switch {
		case ctx.Err() != nil:
			return false, ctx.Err()
		case received.err != nil:
			err = finalError{ErrRejected, received.err}
		case received.bytes >= size:
			err = nil
		case err == nil:
			err = io.ErrUnexpectedEOF
		}
		return received.bytes > start, err
	})
	if err != nil {
		return fmt.Errorf("cannot download %s: %w", path, err)
	}
	if !bytes.Equal(hash.Sum(nil), sum) {
		return rejectf("cannot download %s: what arrived does not have its checksum, as when it is still being written", path)
	}
	return nil
}

// retryDownload repeats a step until it succeeds, fails for good, or has brought nothing downloadTries times in a row.
func retryDownload(ctx context.Context, step func() (advanced bool, err error)) error {
	for failures := 1; ; failures++ {
		advanced, err := step()
		if advanced {
			failures = 0
		}
		if !Retryable(err) || failures == downloadTries {
			return err
		}
		select {
		case <-time.After(tick << failures):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// countingWriter counts what it passes on. It keeps the destination's error, to tell that from an error of the stream.
type countingWriter struct {
	to    io.Writer
	bytes int64
	err   error
}

func (t *countingWriter) Write(data []byte) (n int, err error) {
	n, t.err = t.to.Write(data)
	t.bytes += int64(n)
	return n, t.err
}

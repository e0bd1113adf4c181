// Package kjobcmd is the kjob command. It stands alone, and imports nothing of Medusa's but the library and the version.
package kjobcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
)

// noStatus is the exit status when the script gave none. It is the one that docker run and env use.
const noStatus = 125

// process is what the command sees of the world.
type process struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	lookupEnv      func(string) (string, bool)
}

// exitStatus ends the command with a status, and with nothing more to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs the command as this process, and gives its exit status.
func Main() int {
	// A closed pipe must come as an error from Write, so that the Job is still removed.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	ctx, interrupt := context.WithCancelCause(context.Background())
	defer interrupt(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		received := <-signals
		signal.Stop(signals) // A second signal then ends the process at once.
		interrupt(exitStatus(128 + int(received.(syscall.Signal))))
	}()
	p := process{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, lookupEnv: os.LookupEnv}
	return p.execute(ctx, os.Args[1:])
}

func (p process) execute(ctx context.Context, args []string) int {
	root := newRootCommand(p)
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if errors.Is(err, context.Canceled) {
		err = context.Cause(ctx)
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	p.say("%v", err)
	return noStatus
}

// say prints one line on stderr.
func (p process) say(format string, args ...any) {
	_, _ = fmt.Fprintf(p.stderr, "kjob: "+format+"\n", args...) // There is nowhere else to report a failure.
}

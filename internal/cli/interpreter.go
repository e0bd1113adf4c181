package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"syscall"

	"github.com/spf13/cobra"
)

func (a *app) interpreterCommand() *cobra.Command {
	var flags pythonFlags
	var socket string
	cmd := &cobra.Command{
		Use:   "interpreter",
		Short: "Run DAG files for a scheduler, apart from its credentials",
		Long: `Run DAG files for a scheduler that is given --interpreter, in a container that holds no credentials.
It must see the DAG folder, and the folder "code" in the scheduler's --home, at the same paths as the scheduler.`,
		Example: "  medusa interpreter --socket /run/medusa/python.sock",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.runInterpreter(cmd.Context(), flags, socket) },
	}
	flags.add(cmd.Flags())
	cmd.Flags().StringVar(&socket, "socket", "", "the path of the Unix socket to make, which its user and its group may use")
	return cmd
}

func (a *app) runInterpreter(ctx context.Context, flags pythonFlags, socket string) (err error) {
	if err := required("socket", socket, "the path that the scheduler is given as --interpreter"); err != nil {
		return err
	}
	interpreter, err := a.startPython(ctx, flags)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, interpreter.Close()) }()
	removeDeadSocket(socket)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: socket})
	if err != nil {
		return fmt.Errorf("--socket: %w; name a new path in a folder that can be written", err)
	}
	// The scheduler may be another user, as when this runs in a team's own image. They then share the socket's group.
	if err := os.Chmod(socket, 0o660); err != nil {
		return errors.Join(fmt.Errorf("--socket: %w", err), listener.Close())
	}
	a.logger.Info("the interpreter is listening", "socket", socket)
	return interpreter.Serve(ctx, listener)
}

// removeDeadSocket clears away what a killed interpreter has left, and nothing else.
func removeDeadSocket(path string) {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return
	}
	if other, err := net.Dial("unix", path); err == nil {
		_ = other.Close()
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		_ = os.Remove(path) // listening reports a failure
	}
}

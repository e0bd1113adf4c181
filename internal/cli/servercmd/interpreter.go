package servercmd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/flagset"
)

func (f *family) interpreterCommand() *cobra.Command {
	var flags flagset.Python
	var socket string
	cmd := &cobra.Command{
		Use:   "interpreter",
		Short: "Run DAG files for a scheduler, apart from its credentials",
		Long: `Run DAG files for a scheduler that is given --interpreter, in a container that holds no credentials.
It must see the DAG folder, and the folder "code" in the scheduler's --home, at the same paths as the scheduler.`,
		Example: "  medusa interpreter --socket /run/medusa/python.sock",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.runInterpreter(cmd.Context(), flags, socket) },
	}
	flags.Add(cmd.Flags())
	cmd.Flags().StringVar(&socket, "socket", "", "the path of the Unix socket to make, which its user and its group may use")
	return cmd
}

func (f *family) runInterpreter(ctx context.Context, flags flagset.Python, socket string) (err error) {
	if err := cmdline.Required("socket", socket, "the path that the scheduler is given as --interpreter"); err != nil {
		return err
	}
	interpreter, err := flags.Start(ctx, f.out.Logger)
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
	f.out.Logger.Info("the interpreter is listening", "socket", socket)
	return interpreter.Serve(ctx, listener)
}

// removeDeadSocket removes the socket that a killed interpreter has left, and nothing else.
func removeDeadSocket(path string) {
	info, err := os.Lstat(path)
	if err != nil || info.Mode().Type() != fs.ModeSocket {
		return
	}
	other, err := net.Dial("unix", path)
	if err == nil {
		_ = other.Close()
		return
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		_ = os.Remove(path) // If this fails, listening reports the error.
	}
}

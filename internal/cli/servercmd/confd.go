package servercmd

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/confd"
	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/flagset"
	"github.com/medusa-scheduler/medusa/internal/cli/wiring"
	"github.com/medusa-scheduler/medusa/internal/service"
)

type confdFlags struct {
	git            flagset.Git
	subfolder      subfolder
	importPaths    flagset.ImportPaths
	etcd           flagset.Etcd
	folder, listen string
}

func (f *family) confdCommand() *cobra.Command {
	var c confdFlags
	cmd := &cobra.Command{
		Use:     "confd",
		Short:   "Keep a scheduler's DAG folder at the commit that etcd names",
		Example: "  medusa confd --git https://git.example.com/data/dags.git --etcd http://etcd:2379 --dags-folder /var/lib/medusa/dags",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.runConfd(cmd.Context(), &c) },
	}
	c.git.Add(cmd.Flags())
	c.subfolder.add(cmd.Flags())
	c.importPaths.Add(cmd.Flags())
	c.etcd.Add(cmd.Flags())
	cmd.Flags().StringVar(&c.folder, "dags-folder", "", "the path that the scheduler is given, which becomes a link into a folder beside it")
	cmd.Flags().StringVar(&c.listen, "listen", "127.0.0.1:0", "the address of /healthz and /readyz; port 0 is any free one")
	return cmd
}

func (f *family) runConfd(ctx context.Context, flags *confdFlags) error {
	remote, err := flags.git.Remote()
	if err != nil {
		return err
	}
	key, err := flags.etcd.Open()
	if err != nil {
		return err
	}
	defer key.Close()
	if err := cmdline.Required("dags-folder", flags.folder, "the path that the scheduler is given"); err != nil {
		return err
	}
	listener, err := wiring.Listen(flags.listen)
	if err != nil {
		return err
	}
	c, err := confd.New(confd.Config{
		Remote: remote, Key: key, Logger: f.out.Logger,
		Folder: flags.folder, Subfolder: string(flags.subfolder), ImportPaths: flags.importPaths.From(flags.folder),
	})
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	mux := http.NewServeMux()
	service.Health(mux, c.Ready)
	stop := service.ServeInBackground(listener, mux)
	defer stop()
	f.out.Logger.Info("confd is listening", "address", listener.Addr().String(), "folder", flags.folder)
	return runAndClose(ctx, c)
}

func runAndClose(ctx context.Context, c *confd.Confd) error {
	err := c.Run(ctx)
	return errors.Join(err, c.Close())
}

// subfolder is the flag --git-subfolder, which names a folder within a repository.
type subfolder string

func (s *subfolder) String() string { return string(*s) }
func (s *subfolder) Type() string   { return "path" }

func (s *subfolder) Set(value string) error {
	value = path.Clean(strings.Trim(value, "/"))
	if !fs.ValidPath(value) {
		return errors.New("it must be a folder inside the repository, such as airflow/dags")
	}
	*s = subfolder(value)
	return nil
}

func (s *subfolder) add(flags *pflag.FlagSet) {
	flags.Var(s, "git-subfolder", "the repository's folder that holds the DAG files (default: all of it)")
}

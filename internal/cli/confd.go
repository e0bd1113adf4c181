package cli

import (
	"context"
	"errors"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/confd"
	"github.com/medusa-scheduler/medusa/internal/livecommit"
	"github.com/medusa-scheduler/medusa/internal/service"
)

type confdFlags struct {
	git            gitFlags
	subfolder      subfolder
	importPaths    importPaths
	etcd           livecommit.EtcdOptions
	folder, listen string
}

func (a *app) confdCommand() *cobra.Command {
	var c confdFlags
	cmd := &cobra.Command{
		Use:     "confd",
		Short:   "Keep a scheduler's DAG folder at the commit that etcd names",
		Example: "  medusa confd --git https://git.example.com/data/dags.git --etcd http://etcd:2379 --dags-folder /var/lib/medusa/dags",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.runConfd(cmd.Context(), &c) },
	}
	c.git.add(cmd.Flags())
	c.subfolder.add(cmd.Flags())
	c.importPaths.add(cmd.Flags())
	addEtcd(cmd.Flags(), &c.etcd)
	cmd.Flags().StringVar(&c.folder, "dags-folder", "", "the path that the scheduler is given, which becomes a link into a folder beside it")
	cmd.Flags().StringVar(&c.listen, "listen", "127.0.0.1:0", "the address of /healthz and /readyz; port 0 is any free one")
	return cmd
}

func (a *app) runConfd(ctx context.Context, flags *confdFlags) error {
	remote, err := flags.git.remote()
	if err != nil {
		return err
	}
	key, err := openEtcd(flags.etcd)
	if err != nil {
		return err
	}
	defer key.Close()
	if err := required("dags-folder", flags.folder, "the path that the scheduler is given"); err != nil {
		return err
	}
	listener, err := listen(flags.listen)
	if err != nil {
		return err
	}
	c, err := confd.New(confd.Config{
		Remote: remote, Key: key, Folder: flags.folder, Subfolder: string(flags.subfolder), ImportPaths: flags.importPaths.from(flags.folder), Logger: a.logger,
	})
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	mux := http.NewServeMux()
	service.Health(mux, c.Ready)
	defer service.ServeInBackground(listener, mux)()
	a.logger.Info("confd is listening", "address", listener.Addr().String(), "folder", flags.folder)
	return errors.Join(c.Run(ctx), c.Close())
}

package servercmd

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/flagset"
	"github.com/medusa-scheduler/medusa/internal/cli/wiring"
	"github.com/medusa-scheduler/medusa/internal/gitsource"
	"github.com/medusa-scheduler/medusa/internal/livecommit"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/watcher"
)

type watcherFlags struct {
	git    flagset.Git
	watch  flagset.Watch
	etcd   flagset.Etcd
	listen string
}

func (f *family) watcherCommand() *cobra.Command {
	var w watcherFlags
	cmd := &cobra.Command{
		Use:     "watcher",
		Short:   "Follow a git branch, and write its commit to etcd",
		Long:    "Follow a git branch, by webhook (GitHub, GitLab, Gitea or Gitee) and by polling, and write its commit to etcd for confd.",
		Example: "  medusa watcher --git https://git.example.com/data/dags.git --etcd http://etcd:2379 --listen :8081 --webhook-secret S",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.runWatcher(cmd.Context(), &w) },
	}
	w.git.Add(cmd.Flags())
	w.watch.Add(cmd.Flags())
	w.etcd.Add(cmd.Flags())
	cmd.Flags().StringVar(&w.listen, "listen", "127.0.0.1:0", "the address of /webhook, /healthz and /readyz; port 0 is any free one")
	return cmd
}

func (f *family) runWatcher(ctx context.Context, flags *watcherFlags) error {
	remote, err := flags.git.Remote()
	if err != nil {
		return err
	}
	key, err := flags.etcd.Open()
	if err != nil {
		return err
	}
	defer key.Close()
	w, err := newWatcher(&flags.watch, remote, key, f.out.Logger)
	if err != nil {
		return err
	}
	listener, err := wiring.Listen(flags.listen)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("POST /webhook", w.Webhook())
	service.Health(mux, w.Ready)
	stop := service.ServeInBackground(listener, mux)
	defer stop()
	f.out.Logger.Info("the watcher is listening", "address", listener.Addr().String())
	return w.Run(ctx)
}

func newWatcher(flags *flagset.Watch, remote *gitsource.Remote, key livecommit.Key, logger *slog.Logger) (*watcher.Watcher, error) {
	if err := flags.Check(); err != nil {
		return nil, err
	}
	return watcher.New(watcher.Config{Remote: remote, Key: key, Secret: flags.Secret, PollInterval: flags.PollInterval, Logger: logger}), nil
}

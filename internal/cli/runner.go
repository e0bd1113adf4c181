package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/kjob"
	"github.com/medusa-scheduler/medusa/worker"
)

const defaultSlots = 16

// runnerFlags say how a worker runs its tasks.
type runnerFlags struct {
	kind         choice
	cluster      kjob.Config
	environment  worker.Environment
	taskEnv      []string
	ignoreImages bool
	stopTimeout  time.Duration
	// only names, for each runner, the flags that the other has no use for.
	only map[string]*pflag.FlagSet
}

func addIgnoreImages(flags *pflag.FlagSet, target *bool) {
	flags.BoolVar(target, "ignore-images", false, "run the command of a task that names an image on this machine, instead of failing it")
}

func (r *runnerFlags) add(flags *pflag.FlagSet, defaultKind string) {
	r.kind = choice{defaultKind, []string{"kubernetes", "process"}}
	flags.Var(&r.kind, "runner", "run each task as a Kubernetes Job, or as a process on this machine")

	process := pflag.NewFlagSet("process", pflag.ContinueOnError)
	addIgnoreImages(process, &r.ignoreImages)
	spanVar(process, &r.stopTimeout, "stop-timeout", 10*time.Second, "how long running processes may take to finish when Medusa is told to stop")

	jobs := pflag.NewFlagSet("kubernetes", pflag.ContinueOnError)
	e := &r.environment
	jobs.StringVar(&r.cluster.Kubeconfig, "kubeconfig", "", "the kubeconfig file (default: as kubectl finds it, or the pod's own account)")
	jobs.StringVar(&r.cluster.Context, "context", "", "the kubeconfig's context")
	jobs.StringVar(&r.cluster.Namespace, "namespace", "", "the namespace of the Jobs (default: the context's)")
	jobs.StringVar(&e.DefaultImage, "default-image", "", "the image of tasks that name none; Python tasks need python3 in it")
	jobs.StringVar(&e.ServiceAccount, "service-account", "", "the service account of the Jobs")
	jobs.StringVar(&e.CPU, "cpu", "", "the CPU of a Job that asks for none, such as 500m")
	jobs.StringVar(&e.Memory, "memory", "", "the memory of a Job that asks for none, such as 1Gi")
	jobs.StringArrayVar(&r.taskEnv, "task-env", nil, "a variable for every Job, as NAME=VALUE, or NAME to pass this process's own on; may be repeated")
	jobs.StringSliceVar(&e.Secrets, "task-secret", nil, "a Secret whose keys become variables of every Job")
	jobs.StringSliceVar(&e.PullSecrets, "image-pull-secret", nil, "a Secret for pulling images")
	jobs.StringSliceVar(&e.OtherNamespaces, "allow-namespace", nil, "another namespace that a task may ask for")
	jobs.StringSliceVar(&e.OtherServiceAccounts, "allow-service-account", nil, "another service account that a task may ask for")
	jobs.StringSliceVar(&e.Privileges, "allow-pod", nil, "what a task's pod may have of its node: "+strings.Join(worker.Privileges, ", "))
	jobs.StringVar(&e.XComImage, "xcom-image", "", "an image with a shell, which reads a pod's /airflow/xcom/return.json (default: --default-image, or else the pod's own)")
	jobs.StringVar(&e.CodeImage, "code-image", "", "an image with python3, which fetches the DAG folder for a command that names it (default: --default-image, or else the pod's own)")
	spanVar(jobs, &e.StartTimeout, "start-timeout", kjob.DefaultStartTimeout, "how long a Job's container may take to start")
	jobs.StringVar(&e.TaskAPI, "url", "", "the web's address as pods reach it, which Python tasks and commands that name the DAG folder need")

	r.only = map[string]*pflag.FlagSet{"process": process, "kubernetes": jobs}
	flags.AddFlagSet(process)
	flags.AddFlagSet(jobs)
}

func (r *runnerFlags) onKubernetes() bool { return r.kind.value == "kubernetes" }

// warnOfUnusedFlags passes over --url, which all of a cluster's processes are often given.
func (a *app) warnOfUnusedFlags(r *runnerFlags) {
	for kind, flags := range r.only {
		flags.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed && kind != r.kind.value && flag.Name != "url" {
				a.logger.Warn(fmt.Sprintf("--%s has no effect without --runner %s", flag.Name, kind))
			}
		})
	}
}

func (a *app) kubernetesRunner(ctx context.Context, p *parts, r *runnerFlags, python pythonFlags) (worker.Runner, error) {
	environment := r.environment
	environment.Runtime = python.runtime.value
	environment.TaskAPI = strings.TrimRight(environment.TaskAPI, "/")
	if environment.TaskAPI != "" {
		if err := checkURL(environment.TaskAPI); err != nil {
			return nil, err
		}
	}
	var err error
	environment.Env, err = r.taskVariables()
	if err != nil {
		return nil, err
	}
	client, err := kjob.Connect(r.cluster)
	if err != nil {
		return nil, err
	}
	environment.Namespace = cmp.Or(r.cluster.Namespace, client.Namespace())
	if err := environment.Validate(); err != nil {
		return nil, err
	}
	if err := client.Ping(ctx); err != nil {
		return nil, err
	}
	return &worker.Kubernetes{Client: client, Environment: environment, Store: p.store, Code: p.code, Key: p.key, Logger: a.logger}, nil
}

func (r *runnerFlags) taskVariables() (map[string]string, error) {
	variables := map[string]string{}
	for _, entry := range r.taskEnv {
		name, value, given := strings.Cut(entry, "=")
		if !given {
			value, given = os.LookupEnv(name)
			if !given {
				return nil, fmt.Errorf("--task-env %s: this process has no such variable; give it as %[1]s=VALUE", name)
			}
		}
		variables[name] = value
	}
	return variables, nil
}

func checkURL(text string) error {
	if parsed, err := url.Parse(text); err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Host == "" {
		return fmt.Errorf("--url must look like http://host:8080, not %q", text)
	}
	return nil
}

package doctorcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/flagset"
	"github.com/medusa-scheduler/medusa/internal/taskhost"
	"github.com/medusa-scheduler/medusa/kjob"
	"github.com/medusa-scheduler/medusa/worker"
)

// onKubernetes reports whether tasks would run as Jobs. That is a worker's default.
// With no server named, any flag that only Jobs use implies it.
func (d *doctor) onKubernetes() bool {
	switch {
	case d.given("runner"):
		return d.runner.OnKubernetes()
	case d.server != nil:
		return d.is("worker")
	}
	return slices.ContainsFunc(d.runner.GivenFor(flagset.RunnerKubernetes), d.given)
}

func (d *doctor) checkKubernetes(ctx context.Context) []finding {
	if !d.onKubernetes() {
		return nil
	}
	const check = "kubernetes"
	client, err := flagset.ReachKubernetes(ctx, d.runner.Cluster)
	if err != nil {
		return []finding{failed(check, err, "name a cluster that answers with --kubeconfig and --context, or use --runner process")}
	}
	var found []finding
	environment, invalid := d.runner.JobEnvironment()
	environment.Namespace = client.Namespace()
	if invalid != nil {
		found = append(found, failed(check, invalid, "correct that setting"))
	} else if environment.DefaultImage == "" {
		found = append(found, warned(check, "there is no --default-image, so a task that names no image fails", "name one that has python3"))
	}
	namespaces := append([]string{environment.Namespace}, environment.OtherNamespaces...)
	slices.Sort(namespaces)
	for _, namespace := range slices.Compact(namespaces) {
		permissions := checkPermissions(ctx, client, namespace)
		found = append(found, permissions)
		if invalid == nil && permissions.Status == statusOK {
			found = append(found, tryJob(ctx, client, &environment, namespace))
		}
	}
	return found
}

// tryJob has the cluster judge a Job like a task's, and its pod, without storing either.
func tryJob(ctx context.Context, client *kjob.Client, environment *worker.Environment, namespace string) finding {
	const check = "job"
	const fix = "give tasks what the cluster asks for, with --pod-template, --cpu-request, --memory-request or --service-account"
	spec, err := environment.SampleJob()
	if err != nil {
		return failed(check, err, "correct --pod-template")
	}
	spec.Namespace = namespace
	trial, err := client.DryRun(ctx, spec)
	where := "in the namespace " + namespace
	warnings := strings.Join(trial.Warnings, "; ")
	switch {
	case errors.Is(err, kjob.ErrNotPrepared):
		return failed(check, fmt.Sprintf("%s: %v", where, err), "create the namespace, or name another with --namespace")
	case kjob.Retryable(err):
		return warned(check, fmt.Sprintf("%s, tasks would wait for now: %v", where, err), "look at the namespace's quotas and the cluster's webhooks")
	case err != nil:
		return failed(check, fmt.Sprintf("%s: %v", where, err), fix)
	case trial.Queued && trial.Queue == "":
		return failed(check, where+", a Job is suspended and is in no queue",
			"give --pod-template a pod with the label kueue.x-k8s.io/queue-name")
	case !trial.PodTried && strings.Contains(warnings, "would violate PodSecurity"):
		return failed(check, where+", a task's pod "+warnings,
			fix+"; if the namespace only warns, let the account create pods, so that the doctor can try one")
	case warnings != "":
		return warned(check, where+", the cluster warns: "+warnings, fix)
	case !trial.PodTried:
		return warned(check, where+", a task's Job is accepted, but its pod could not be tried",
			"let the account create pods there, which the doctor does only as a dry run")
	}
	return passed(check, "%s, a task's Job and its pod are accepted in a dry run", where)
}

func checkPermissions(ctx context.Context, client *kjob.Client, namespace string) finding {
	const check = "kubernetes"
	lacking, err := client.Lacks(ctx, namespace)
	if err != nil {
		return failed(check, err, "let the account create selfsubjectaccessreviews, as Kubernetes does by default")
	}
	if len(lacking) == 0 {
		return passed(check, "it has all %d permissions in the namespace %s", len(kjob.Permissions()), namespace)
	}
	var names []string
	for _, permission := range lacking {
		names = append(names, permission.String())
	}
	detail := fmt.Sprintf("in the namespace %s it may not %s", namespace, strings.Join(names, ", "))
	return failed(check, detail, "bind the Role in docs/kjob.md to the worker's account in that namespace")
}

func (d *doctor) checkTaskAPI(ctx context.Context) []finding {
	const check = "url"
	const fix = "set --url to the web's address as pods reach it, such as http://medusa-web:8080"
	address := strings.TrimRight(d.runner.Environment.TaskAPI, "/")
	isMalformed := cmdline.MayContainSecret(address) || cmdline.CheckURL(address) != nil
	if d.given("url") && isMalformed {
		return []finding{failed(check, "it must look like http://host:8080, with no login or query", fix)}
	}
	if d.onKubernetes() {
		forPods, err := d.urlForPods()
		switch {
		case err != nil:
			return nil // The check of Kubernetes reports the setting.
		case forPods == "" && address == "":
			return []finding{warned(check, "there is no --url, so Python tasks cannot run in pods", fix)}
		case forPods == "":
			return []finding{warned(check, "in a pod, "+address+" means that pod, so Python tasks cannot run in pods", fix)}
		case forPods != address:
			return []finding{passed(check, "pods are given the address in --listen, %s", forPods)}
		}
	}
	if !d.given("url") {
		return nil
	}
	if err := askTaskAPI(ctx, address); err != nil {
		return []finding{failed(check, err, "start the web, or "+fix+"; if only pods can reach it, run the doctor in one")}
	}
	return []finding{passed(check, "the task API answers at %s", address)}
}

// urlForPods gives the web's address that the server would give to pods, or "" if it would have none.
func (d *doctor) urlForPods() (string, error) {
	runner := d.runner
	if d.standalone() {
		if listening, err := net.ResolveTCPAddr("tcp", d.web.Listen); err == nil {
			runner.DefaultURLTo(listening)
		}
	}
	environment, err := runner.JobEnvironment()
	return environment.TaskAPI, err
}

// askTaskAPI recognises the task API by how it refuses a call with no token.
func askTaskAPI(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address+"/task/v1/context", nil)
	if err != nil {
		return err
	}
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusUnauthorized || !strings.Contains(string(body), taskhost.ErrBadToken.Error()) {
		return fmt.Errorf("%s answers %s, and not as Medusa's task API does", address, response.Status)
	}
	return nil
}

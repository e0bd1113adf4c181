package doctorcmd

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/flagset"
)

func (d *doctor) checkSettings(context.Context) (found []finding) {
	const check = "settings"
	if d.server != nil {
		name := d.server.Name()
		for _, flag := range neededFlags[name] {
			if !d.given(flag) {
				found = append(found, failed(check, fmt.Sprintf("a %s needs --%s", name, flag), "give it, or set "+cmdline.EnvironmentName(flag)))
			}
		}
	}
	for _, err := range d.refusals() {
		found = append(found, failed(check, err, "correct that setting"))
	}
	if d.given("alerts") {
		if err := d.scheduler.Alerts.Read(); err != nil {
			found = append(found, failed(check, err, "correct that file; `medusa alerts test` then tries its receivers"))
		}
	}
	path := d.value("config")
	switch {
	case path == "":
		return found
	case writableByAll(path):
		return append(found, warned(check, "anybody on this machine may change "+path, "chmod o-w "+path))
	case len(found) == 0:
		return []finding{passed(check, "%s is valid", path)}
	}
	return found
}

func writableByAll(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&0o002 != 0
}

// refusals runs the checks that the servers make as they start, and gives the errors.
func (d *doctor) refusals() []error {
	var errs []error
	if d.server == nil || d.takes("oidc-issuer") {
		_, err := d.web.Options(d.scheduler.BaseURL)
		errs = append(errs, err)
	} else if d.given("base-url") {
		_, err := flagset.ParseBaseURL(d.scheduler.BaseURL)
		errs = append(errs, err)
	}
	if d.given("queue") {
		queues, _ := d.flags.GetStringSlice("queue") // It fails only for a flag of another type.
		_, err := flagset.QueueNames(queues)
		errs = append(errs, err)
	}
	if d.given("task-env") && d.onKubernetes() {
		_, err := d.runner.TaskVariables()
		errs = append(errs, err)
	}
	if d.given("advertise-ip") {
		errs = append(errs, flagset.CheckAdvertisedIP(d.value("advertise-ip")))
	}
	if d.given("poll-interval") && d.given("git") {
		errs = append(errs, d.watch.Check())
	}
	if d.given("interpreter") && d.standalone() && !d.onKubernetes() {
		errs = append(errs, flagset.ErrInterpreterBesideTasks)
	}
	return slices.DeleteFunc(errs, func(err error) bool { return err == nil })
}

// neededFlags names the flags without which each server refuses to start.
var neededFlags = map[string][]string{
	"scheduler": {"database", "broker", "secret-key"},
	"worker":    {"database", "broker", "secret-key"},
	"web":       {"database", "broker", "secret-key"},
	"watcher":   {"git", "etcd"},
	"confd":     {"git", "etcd", "dags-folder"},
}

package worker

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/medusa-scheduler/medusa/internal/codecache"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/kjob"
)

var codeEnvironment = Environment{DefaultImage: "base", CodeImage: "fetcher", TaskAPI: "http://web", Runtime: "airflow"}

func podWithCode(t *testing.T, attempt *Attempt, neighbours ...codecache.Neighbour) corev1.PodSpec {
	t.Helper()
	spec, err := codeEnvironment.jobSpec(attempt, "site", podAccess{"hunter2", codecache.Layout{Place: "etl/flows", Neighbours: neighbours}})
	if err != nil {
		t.Fatal(err)
	}
	job, _, err := kjob.Render(spec)
	if err != nil || strings.Contains(job.String(), "hunter2") {
		t.Fatalf("got %v, %v", job, err)
	}
	return job.Spec.Template.Spec
}

func mountsOf(container corev1.Container) (mounts []string) {
	for _, mount := range container.VolumeMounts {
		if !strings.HasPrefix(mount.Name, "kjob-") {
			mounts = append(mounts, fmt.Sprintf("%s=%s:%s", mount.MountPath, mount.Name, mount.SubPath))
		}
	}
	return mounts
}

func TestACommandThatNamesTheFolderGetsItAndNoToken(t *testing.T) {
	attempt := shellAttempt(t, "cat /cache/flows/a /cache/include/b /opt/airflow/dags/c /opt/airflow/include/d /cache/plugins/e")
	command := attempt.spec.Command
	command.Cwd = "/cache/flows"
	command.Env["DIR"] = "/cache/flows/x"
	command.CodePaths = []string{"/opt/airflow/dags", "/cache/flows"}
	command.CodeNeighbours = map[string]string{"/cache/include": "../include", "/opt/airflow/include": "../include", "/cache/plugins": "../plugins"}
	pod := podWithCode(t, attempt, codecache.Neighbour{Path: "../../../lib"}, codecache.Neighbour{Path: "../dags"}, codecache.Neighbour{Path: "../include"})
	main := pod.Containers[0]
	expectJSON(t, []string{main.Command[len(main.Command)-1], main.WorkingDir, pod.InitContainers[0].Image},
		`["cat /medusa-code/etl/flows/a /medusa-code/etl/include/b /opt/airflow/dags/c /opt/airflow/include/d /cache/plugins/e","/medusa-code/etl/flows","fetcher"]`)
	expectJSON(t, mountsOf(main), `["/medusa-code=medusa-code:","/opt/airflow/dags=medusa-code:etl/flows","/opt/airflow/include=medusa-code:etl/include"]`)
	if text := main.String(); strings.Contains(text, "MEDUSA_") || !strings.Contains(text, "/medusa-code/etl/flows/x") {
		t.Errorf("the task's container is %s", text)
	}

	if _, err := (&Environment{DefaultImage: "base"}).jobSpec(attempt, "site", podAccess{}); err == nil || !strings.Contains(err.Error(), "--url") {
		t.Errorf("with no task API: %v", err)
	}
}

func TestOtherCommandsPayNothingForTheFolder(t *testing.T) {
	unkept, ownVolume := shellAttempt(t, "ls /opt/airflow/include"), shellAttempt(t, "kjob --image i --mount-secret s:/opt/airflow/dags --script 'ls /opt/airflow/dags'")
	unkept.spec.Command.CodeNeighbours = map[string]string{"/opt/airflow/include": "../include"}
	ownVolume.spec.Command.CodePaths = []string{"/opt/airflow/dags"}
	for _, attempt := range []*Attempt{shellAttempt(t, "date"), unkept, ownVolume} {
		if pod := podWithCode(t, attempt); len(pod.InitContainers) > 0 || strings.Contains(pod.String(), codeVolume) {
			t.Errorf("%s: got %s", attempt.spec.Command.Script, &pod)
		}
	}
}

func TestAPodKeepsWhatItMountsAtTheUsualPath(t *testing.T) {
	for volume, want := range map[string]string{
		`"persistentVolumeClaim": {"claimName": "c"}`: `["/opt/airflow=own:","/medusa-code=medusa-code:"]`,
		`"emptyDir": {}`: `["/opt/airflow=own:","/medusa-code=medusa-code:","/opt/airflow/dags=medusa-code:etl/flows"]`,
	} {
		attempt := shellAttempt(t, "")
		attempt.spec.Kind, attempt.spec.Command.CodePaths = flow.KindContainer, []string{"/opt/airflow/dags", "/cache/flows"}
		attempt.spec.Command.Pod = &flow.Pod{Layers: []json.RawMessage{[]byte(`{"spec": {"volumes": [{"name": "own", ` + volume + `}],
			"containers": [{"image": "i", "args": ["/cache/flows/a"], "volumeMounts": [{"name": "own", "mountPath": "/opt/airflow"}]}]}}`)}}
		main := podWithCode(t, attempt).Containers[0]
		expectJSON(t, mountsOf(main), want)
		expectJSON(t, main.Args, `["/medusa-code/etl/flows/a"]`)
	}
}

func TestAPythonTaskHasAnInitContainerOnlyToMountAFile(t *testing.T) {
	for neighbour, containers := range map[codecache.Neighbour]int{{Path: "../plugins"}: 0, {Path: "../config/policy.py", IsFile: true}: 1} {
		attempt := shellAttempt(t, "")
		attempt.spec.Kind, attempt.spec.Command = flow.KindPython, nil
		pod := podWithCode(t, attempt, neighbour)
		expectJSON(t, len(pod.InitContainers), fmt.Sprint(containers))
		env := map[string]string{}
		for _, variable := range pod.Containers[0].Env {
			env[variable.Name] = variable.Value
		}
		expectJSON(t, []string{env["MEDUSA_RUNTIME"], env["MEDUSA_TASK_FOLDER"]}, `["airflow","/medusa-code/etl/flows"]`)
		if fetchesItself := env["MEDUSA_TASK_CODE"] == codeTop; fetchesItself != (containers == 0) {
			t.Errorf("with %d init containers, the variables are %v", containers, env)
		}
	}
}

package worker

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/medusa-scheduler/medusa/internal/codecache"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/kjob"
	"github.com/medusa-scheduler/medusa/worker/codepaths"
)

// A pod that needs the run's code has an empty volume, which it fills from the task API before its task starts.
// The worker has no part in that, so it may die at any moment.
//
// The whole volume is mounted at codeTop, where the DAG folder has its own name. Paths made of __file__ lead there.
// The DAG folder and its neighbours are mounted again where Airflow's image has them, for paths that are written out.
const (
	codeVolume  = "medusa-code"
	codeTop     = "/medusa-code"
	usualFolder = "/opt/airflow/dags"
)

// podAccess is what a pod needs to fetch its code and to use the task API.
type podAccess struct {
	token  string
	layout codecache.Layout
}

func (a *Attempt) needsCode() bool {
	return a.spec.Kind == flow.KindPython || len(codepaths.Spellings(a.spec.Command)) > 0
}

// needsCode says whether an attempt's pod must have the run's code.
func (e *Environment) needsCode(attempt *Attempt) bool {
	return attempt.needsCode() || e.leadsToCode(attempt)
}

// leadsToCode finds the paths of the code that the interpreter does not know of. Another pod may have passed one on in
// an XCom, and the environment's variables may hold one for a shell task.
func (e *Environment) leadsToCode(attempt *Attempt) bool {
	command, _ := json.Marshal(attempt.spec.Command) // A command always marshals.
	if bytes.Contains(command, []byte(codeTop+"/")) {
		return true
	}
	if attempt.spec.Kind != flow.KindShell {
		return false
	}
	variables := map[string]string{}
	if e.basePod != nil {
		for _, variable := range e.basePod.Spec.Containers[0].Env {
			variables[variable.Name] = variable.Value
		}
	}
	maps.Copy(variables, e.Env)
	for name, value := range variables {
		// Airflow's own settings name the folder in most templates, and say nothing of what a command needs.
		if !strings.HasPrefix(name, "AIRFLOW_") && isAtOrUnder(path.Clean(value), usualFolder) {
			return true
		}
	}
	return false
}

// codeMount shows a part of the code, which is relative to the DAG folder, at its usual path.
type codeMount struct {
	part   string
	isFile bool
}

func (m codeMount) usualPath() string { return path.Join(usualFolder, m.part) }

// usualMounts leaves out the neighbours that would hide the DAG folder, or the image's system.
func usualMounts(layout codecache.Layout) []codeMount {
	mounts := []codeMount{{part: "."}}
	for _, neighbour := range layout.Neighbours {
		mount := codeMount{part: neighbour.Path, isFile: neighbour.IsFile}
		if at := mount.usualPath(); isUnder(at, "/opt") && !isAtOrUnder(usualFolder, at) {
			mounts = append(mounts, mount)
		}
	}
	return mounts
}

func isUnder(name, folder string) bool {
	return strings.HasPrefix(name, strings.TrimSuffix(folder, "/")+"/")
}

func isAtOrUnder(name, folder string) bool { return name == folder || isUnder(name, folder) }

// supplyCode gives a Job the run's code, and points the paths of its command there.
func (e *Environment) supplyCode(spec *kjob.Spec, attempt *Attempt, access podAccess) error {
	template, err := kjob.ParseTemplate(spec.PodTemplate)
	if err != nil {
		return err
	}
	if len(template.Spec.Containers) == 0 {
		template.Spec.Containers = []corev1.Container{{}}
	}
	pod := codePod{PodSpec: &template.Spec, job: spec, layout: access.layout}
	moved, needed := pod.relocation(attempt)
	if !needed && !e.leadsToCode(attempt) {
		return nil
	}
	if e.TaskAPI == "" {
		return reasons.CodeNeedsURL.With().Err()
	}
	if pod.hasOwnAt(pod.main(), usualFolder) && !attempt.isResident {
		attempt.log.Notef("The pod mounts a volume of its own at %s, so that path does not lead to the run's code.", usualFolder)
	}
	folder := path.Join(codeTop, access.layout.Place)
	if attempt.spec.Kind == flow.KindPython && pod.canFillItself() {
		// Another container would add a second to the start of every Python task.
		spec.Env["MEDUSA_TASK_CODE"] = codeTop
	} else {
		spec.Setup = &kjob.Setup{
			Command:   []string{"python3", "-S", "-c", python.FetchProgram, codeTop, python.PodNotStarted},
			Folder:    codeTop,
			Env:       map[string]string{"MEDUSA_TASK_URL": e.TaskAPI},
			SecretEnv: map[string]string{"MEDUSA_TASK_TOKEN": access.token},
		}
	}
	if attempt.spec.Kind == flow.KindPython {
		spec.Env["MEDUSA_TASK_FOLDER"] = folder
	} else {
		spec.Setup.Image = cmp.Or(e.CodeImage, e.DefaultImage)
	}
	pod.relocate(moved)
	pod.mount()
	spec.PodTemplate, err = json.Marshal(corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec})
	return err
}

// codePod is a Job's pod while it is given the code. Its first container is the task's.
type codePod struct {
	*corev1.PodSpec
	job    *kjob.Spec
	layout codecache.Layout
}

func (p codePod) main() *corev1.Container { return &p.Containers[0] }

// ownMounts gives a container's mounts, with the Secrets that kjob will add.
func (p codePod) ownMounts(container *corev1.Container) []corev1.VolumeMount {
	mounts := slices.Clone(container.VolumeMounts)
	for _, secret := range p.job.Secrets {
		if secret.MountPath != "" && container == p.main() {
			mounts = append(mounts, corev1.VolumeMount{MountPath: secret.MountPath})
		}
	}
	return mounts
}

// hasOwnAt says whether a container brings something of its own at a path. An empty volume above the path does not
// count, as it only makes a folder writable.
func (p codePod) hasOwnAt(container *corev1.Container, at string) bool {
	return slices.ContainsFunc(p.ownMounts(container), func(mount corev1.VolumeMount) bool {
		isEmpty := slices.ContainsFunc(p.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name && v.EmptyDir != nil })
		own := path.Clean(mount.MountPath)
		return own == at || isUnder(at, own) && !isEmpty
	})
}

// canFillItself says whether the code can arrive after the main container has started. It cannot if an init container
// may want it, if a file must be mounted, or if the node has to make folders in it for the pod's own mounts.
func (p codePod) canFillItself() bool {
	for _, mount := range usualMounts(p.layout) {
		within := func(own corev1.VolumeMount) bool { return isUnder(path.Clean(own.MountPath), mount.usualPath()) }
		if mount.isFile || slices.ContainsFunc(p.ownMounts(p.main()), within) {
			return false
		}
	}
	return len(containersOf(p.PodSpec)) == 1
}

// relocation says where the command's paths must lead, and whether anything leads to the run's code.
// A path that names nothing of the run's stays as it is, since the image may have something there.
func (p codePod) relocation(attempt *Attempt) (moved codepaths.Relocation, needed bool) {
	moved = codepaths.Relocation{}
	needed = attempt.spec.Kind == flow.KindPython
	for spelling, part := range codepaths.Spellings(attempt.spec.Command) {
		part = path.Clean(part)
		related := func(other string) bool { return isAtOrUnder(part, other) || isUnder(other, part) }
		target := path.Join(codeTop, p.layout.Place, part)
		containsDAGFolder := part == "." || path.Base(part) == ".." && isAtOrUnder(target, codeTop)
		isNeighbour := slices.ContainsFunc(p.layout.Neighbours, func(n codecache.Neighbour) bool { return related(n.Path) })
		if !containsDAGFolder && !isNeighbour {
			continue
		}
		// The usual path stands for a spelling such as $AIRFLOW_HOME/dags too, as it needs no quotes.
		if usual := path.Join(usualFolder, part); spelling == usual || !path.IsAbs(spelling) {
			target = usual
		}
		if !p.hasOwnAt(p.main(), target) {
			moved[spelling] = target
			needed = true
		}
	}
	return moved, needed
}

func (p codePod) relocate(moved codepaths.Relocation) {
	p.job.Script = moved.Apply(p.job.Script)
	p.job.WorkingDir = moved.Apply(p.job.WorkingDir)
	moved.ApplyToAll(p.job.Command)
	moved.ApplyToValues(p.job.Env)
	moved.ApplyToValues(p.job.SecretEnv)
	for _, container := range containersOf(p.PodSpec) {
		container.WorkingDir = moved.Apply(container.WorkingDir)
		moved.ApplyToAll(container.Command)
		moved.ApplyToAll(container.Args)
		for i := range container.Env {
			container.Env[i].Value = moved.Apply(container.Env[i].Value)
		}
	}
}

func (p codePod) mount() {
	for _, container := range containersOf(p.PodSpec) {
		mounts := []corev1.VolumeMount{{Name: codeVolume, MountPath: codeTop}}
		for _, mount := range usualMounts(p.layout) {
			if at := mount.usualPath(); !p.hasOwnAt(container, at) {
				mounts = append(mounts, corev1.VolumeMount{Name: codeVolume, MountPath: at, SubPath: path.Join(p.layout.Place, mount.part)})
			}
		}
		container.VolumeMounts = append(container.VolumeMounts, mounts...)
	}
	empty := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
	p.Volumes = append(p.Volumes, corev1.Volume{Name: codeVolume, VolumeSource: empty})
}

// explainSetup says what a failure of the container that fetches the code means, and what to do about it.
func explainSetup(fault string, attempt *Attempt) i18n.Text {
	lacksProgram := slices.Contains([]string{"exited with status 126", "exited with status 127", "exited with status 128"}, fault)
	switch {
	case fault == fmt.Sprint("exited with status ", kjob.TemporaryFailure):
		return reasons.PodNotReady.With()
	case !lacksProgram:
		return reasons.FetchFailed.With(fault)
	case attempt.spec.Kind == flow.KindPython:
		return reasons.ImageLacksPython.With()
	default:
		return reasons.CodeImageLacksPython.With()
	}
}

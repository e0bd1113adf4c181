package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/jsontext"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/internal/python/tunnel"
	"github.com/medusa-scheduler/medusa/internal/taskhost"
	"github.com/medusa-scheduler/medusa/kjob"
	"github.com/medusa-scheduler/medusa/worker/resident"
	"github.com/medusa-scheduler/medusa/worker/supervisor"
	"github.com/medusa-scheduler/medusa/worker/triggers"
)

// labelResidentOf has the id of a resident pod's worker.
const labelResidentOf = keyPrefix + "resident-of"

// residentHandle is the handle of a poke in a resident pod.
type residentHandle struct {
	Resident kjob.Ref `json:"resident"`
}

func (k *Kubernetes) residents() *resident.Pods {
	k.podsOnce.Do(func() { k.pods = resident.New(k.Client, k.Logger) })
	return k.pods
}

// Reside implements Runner.
func (k *Kubernetes) Reside(ctx context.Context, need Need) (*Residence, error) {
	pod, err := k.acquire(ctx, need, resident.Key{})
	if err != nil {
		return nil, err
	}
	folder, err := k.supply(ctx, pod, need)
	if err != nil {
		pod.Release()
		return nil, err
	}
	return &Residence{Site: triggers.Site{Interpreter: pod.Interpreter, Folder: folder}, Release: pod.Release, Explain: pod.Explain}, nil
}

func (k *Kubernetes) acquire(ctx context.Context, need Need, key resident.Key) (*resident.Pod, error) {
	key.Image = cmp.Or(need.Image, k.DefaultImage)
	return k.residents().Acquire(ctx, resident.Request{
		Key: key, DeployID: need.DeployID, OnWaiting: need.OnWaiting,
		Spec: func(ctx context.Context, id string) (kjob.Spec, error) { return k.residentSpec(ctx, need, id) },
	})
}

func (k *Kubernetes) residentToken(need Need, podID string) string {
	return taskhost.Resident{WorkerID: need.WorkerID, PodID: podID, DeployID: need.DeployID}.Token(k.Store, k.Key)
}

// residentSpec gives the Job of a pod for triggers or pokes.
func (k *Kubernetes) residentSpec(ctx context.Context, need Need, id string) (kjob.Spec, error) {
	spec, err := k.interpreterSpec(ctx, need, id)
	spec.Name = kjob.JobName("medusa-resident-"+need.Queue, id)
	// Its work survives the pod, so the pod need not keep a node alive.
	spec.Annotations = withEntries(spec.Annotations, map[string]string{
		"cluster-autoscaler.kubernetes.io/safe-to-evict": "true", "karpenter.sh/do-not-disrupt": "false",
	})
	return spec, err
}

// interpreterSpec gives the Job that a plain Python task would have, with another program and no name.
func (k *Kubernetes) interpreterSpec(ctx context.Context, need Need, id string) (kjob.Spec, error) {
	layout, err := k.Code.Layout(ctx, need.DeployID)
	if err != nil {
		return kjob.Spec{}, errors.Join(kjob.ErrNotPrepared, err)
	}
	model := &Attempt{
		Attempt: &flow.Attempt{Queue: need.Queue}, spec: &flow.Spec{Kind: flow.KindPython, Image: need.Image}, isResident: true,
	}
	spec, err := k.unnamedJobSpec(model, podAccess{token: k.residentToken(need, id), layout: layout})
	k.labelResident(&spec, need)
	return spec, err
}

// supply gives the folder in which a pod has a deploy's code, and has the pod fetch that code if it must.
func (k *Kubernetes) supply(ctx context.Context, pod *resident.Pod, need Need) (string, error) {
	layout, err := k.Code.Layout(ctx, need.DeployID)
	if err != nil || pod.DeployID == need.DeployID {
		return path.Join(codeTop, layout.Place), err
	}
	top := path.Join(codeTop, ".deploys", strconv.FormatInt(need.DeployID, 10))
	err = pod.RunOnce(top, tunnel.Program{
		Source: python.FetchProgram, Arguments: []string{top, ""},
		Env: map[string]string{"MEDUSA_TASK_URL": k.TaskAPI, "MEDUSA_TASK_TOKEN": k.residentToken(need, pod.ID)},
	})
	return path.Join(top, layout.Place), err
}

func pokesInResident(attempt *Attempt) bool {
	return attempt.spec.Reschedules && len(attempt.spec.Pod) == 0
}

// poke runs one poke of a sensor as a process of a resident pod. The attempt keeps the pod for its next poke.
func (k *Kubernetes) poke(ctx context.Context, attempt *Attempt) (flow.Result, error) {
	starting, cancel := attempt.untilStopped(ctx)
	defer cancel()
	need := attempt.need(starting)
	pod, err := k.acquire(starting, need, resident.Key{DeployID: need.DeployID})
	if err != nil {
		return noResident(ctx, attempt, err), nil
	}
	attempt.keepResidence(pod.Release)
	folder, err := k.supply(starting, pod, need)
	if err != nil {
		return noResident(ctx, attempt, err), nil
	}
	if err := attempt.Started(ctx, string(jsontext.Of(residentHandle{Resident: pod.Ref})), flow.Now()); err != nil {
		return flow.Result{}, err
	}
	process, err := pod.Interpreter.StartTask(starting, python.TaskRequest{
		Folder: folder, Context: attempt.spec.Context, Output: attempt.log,
		Host: taskhost.New(k.Store, attempt.Attempt, attempt.spec, attempt.masker),
	})
	if err != nil {
		return noResident(ctx, attempt, pod.Explain(starting, err)), nil
	}
	result := supervise(ctx, attempt, process)
	result.ImageDigest = pod.Digest()
	if result.Cause != flow.CauseLost {
		return result, nil
	}
	result.Message = textOf(pod.Explain(ctx, result.Message.Err()))
	return result, k.Client.Stop(ctx, pod.Ref)
}

// noResident gives the result of a poke that has not begun.
func noResident(ctx context.Context, attempt *Attempt, err error) flow.Result {
	ending, hasEnded := errors.AsType[*resident.Ending](err)
	switch {
	case attempt.isStopping():
		return attempt.stopped()
	case ctx.Err() != nil, errors.Is(err, tunnel.ErrClosed):
		return couldNotStart(flow.BlameNotStarted, err)
	case !hasEnded:
		return refused(err)
	}
	const noProgram = 127
	lacksPython := ending.ExitCode != nil && *ending.ExitCode == noProgram
	if ending.Permanent || lacksPython {
		return flow.Failure(flow.CauseCouldNotStart, flow.BlameTask, ending.Text())
	}
	return flow.Failure(flow.CauseCouldNotStart, flow.BlameNotStarted, ending.Text())
}

func textOf(err error) i18n.Text {
	if ending, hasEnded := errors.AsType[*resident.Ending](err); hasEnded {
		return ending.Text()
	}
	return i18n.FromError(err)
}

// endOrphanPoke ends the resident pod in which an earlier worker has begun a poke. It reports false for any other handle.
func (k *Kubernetes) endOrphanPoke(ctx context.Context, attempt *Attempt) (isPoke bool, err error) {
	var handle residentHandle
	if json.Unmarshal([]byte(attempt.Handle), &handle) != nil || handle.Resident.UID == "" {
		return false, nil
	}
	return true, k.Client.Stop(ctx, handle.Resident)
}

// serveResident takes the connection of a resident pod, which the task API has passed on.
func (k *Kubernetes) serveResident(w http.ResponseWriter, r *http.Request) {
	caller, isValid := taskhost.ParseResident(k.Store, k.Key, r.Header.Get("Authorization"))
	if !isValid || !k.residents().Accept(caller.PodID, upgrader(w)) {
		http.Error(w, "this worker expects no such resident pod", http.StatusForbidden)
	}
}

// serveSupervisor takes the connection of a task's supervisor, likewise.
func (k *Kubernetes) serveSupervisor(w http.ResponseWriter, r *http.Request) {
	caller := supervisor.Caller{ID: r.PathValue("id"), Token: strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")}
	if !k.supervisors.Accept(caller, upgrader(w)) {
		http.Error(w, "this worker does not wait for that supervisor yet", http.StatusServiceUnavailable)
	}
}

// upgrader gives a function that takes a request's connection over.
func upgrader(w http.ResponseWriter) func() (net.Conn, error) {
	return func() (net.Conn, error) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return nil, err
		}
		_ = conn.SetDeadline(time.Time{})
		_, _ = conn.Write([]byte("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: medusa-resident\r\n\r\n"))
		return conn, nil // If it is broken already, its reader finds that.
	}
}

// sweepResidents deletes those of the Jobs that are resident pods of workers which are gone.
func (k *Kubernetes) sweepResidents(ctx context.Context, jobs []kjob.JobInfo) (failures error) {
	for _, job := range jobs {
		workerID, err := strconv.ParseInt(job.Labels[labelResidentOf], 10, 64)
		if err == nil {
			failures = errors.Join(failures, k.deleteIfDeserted(ctx, job.Ref, workerID))
		}
	}
	return failures
}

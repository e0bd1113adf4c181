package kjob

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/medusa-scheduler/medusa/kjob/internal/state"
)

// Fragments of the pods below.
const (
	placed   = `spec: {nodeName: n1}, `
	deleting = `metadata: {deletionTimestamp: "2026-01-01T00:00:09Z"}, `
	times    = `startedAt: "2026-01-01T00:00:01Z", finishedAt: "2026-01-01T00:00:10Z"`
	running  = `containerStatuses: [{name: main, state: {running: {startedAt: "2026-01-01T00:00:01Z"}}}]`
	unknown  = `containerStatuses: [{name: main, state: {terminated: {exitCode: 137, reason: ContainerStatusUnknown}}}]`
	exit0    = `containerStatuses: [{name: proxy, state: {running: {}}}, {name: main, state: {terminated: {exitCode: 0, ` + times + `}}}]`
	stopMark = `metadata: {annotations: {kjob/stop: '{"cause": "stopped", "message": "on request"}'}}`
	giveUp   = `metadata: {annotations: {kjob/stop: '{"cause": "could_not_start", "message": "no image", "permanent": true}'}}`
)

func exitWith(fields string) string {
	return `containerStatuses: [{name: main, state: {terminated: {` + fields + `}}}]`
}

func parse[T any](t *testing.T, fields string) *T {
	t.Helper()
	object := new(T)
	if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), object); err != nil {
		t.Fatal(err)
	}
	return object
}

func snapshotOf(t *testing.T, job, pod string) snapshot {
	t.Helper()
	s := snapshot{job: parse[batchv1.Job](t, job)}
	if pod != "" {
		s.pod = parse[corev1.Pod](t, pod)
		s.pod.Annotations = merged(s.pod.Annotations, map[string]string{state.MainAnnotation: "main"})
	}
	return s
}

func TestOutcomes(t *testing.T) {
	const gated = `spec: {template: {spec: {schedulingGates: [{name: kjob/start}]}}}`
	const suspended = `spec: {suspend: true}, status: {conditions: [{type: Suspended, status: "True"}]}`
	for name, c := range map[string]struct {
		job, pod         string
		jobGone, podGone bool

		open                    bool // no outcome yet
		cause                   Cause
		neverStarted, permanent bool
		message                 string
	}{
		"no pod yet":            {open: true},
		"running":               {pod: placed + `status: {` + running + `}`, open: true},
		"success, with sidecar": {pod: placed + `status: {phase: Running, ` + exit0 + `}`, message: "succeeded"},
		"exit 3":                {pod: placed + `status: {` + exitWith(`exitCode: 3, `+times) + `}`, cause: Exited, message: "status 3"},
		"bare 137":              {pod: placed + `status: {` + exitWith(`exitCode: 137, `+times) + `}`, cause: Exited, message: "possibly"},
		"out of memory": {
			pod:   `spec: {nodeName: n1, containers: [{name: main, resources: {limits: {memory: 32Mi}}}]}, status: {` + exitWith(`exitCode: 137, reason: OOMKilled, `+times) + `}`,
			cause: OutOfMemory, message: "32Mi",
		},
		"exit 0 while deleted": {pod: deleting + placed + `status: {` + exit0 + `}`, cause: Interrupted},
		"exit 0 while preempted": {
			pod:   placed + `status: {conditions: [{type: DisruptionTarget, status: "True", reason: PreemptionByScheduler}], ` + exit0 + `}`,
			cause: Interrupted, message: "Preemption",
		},
		"exit 0, the node's reason still to come": {
			pod: placed + `status: {phase: Running, conditions: [{type: PodReadyToStartContainers, status: "False"}], ` + exit0 + `}`, open: true,
		},
		"exit 0 under node pressure": {pod: placed + `status: {phase: Failed, reason: Evicted, message: low disk, ` + exit0 + `}`, cause: Interrupted, message: "low disk"},
		"exit 0 at the deadline": {
			pod:   `spec: {nodeName: n1, activeDeadlineSeconds: 10}, status: {phase: Failed, reason: DeadlineExceeded, startTime: "2026-01-01T00:00:00Z", ` + exit0 + `}`,
			cause: TimedOut,
		},
		"only the keeper met the deadline": {
			job: `metadata: {annotations: {kjob/stop: '{"cause": "timed_out"}'}}`,
			pod: `metadata: {uid: u}, ` + placed + `status: {phase: Failed, reason: DeadlineExceeded, ` + exitWith(`exitCode: 137, message: "[kjob u exit 0]", `+times) + `}`,
		},
		"only the sidecar met the deadline": {
			pod: `spec: {nodeName: n1, activeDeadlineSeconds: 60}, status: {phase: Failed, reason: DeadlineExceeded, startTime: "2026-01-01T00:00:00Z", ` + exit0 + `}`,
		},
		"exit 0 when stopped":           {pod: stopMark + `, ` + placed + `status: {` + exit0 + `}`, cause: Stopped},
		"stopped, still running":        {job: stopMark, pod: placed + `status: {` + running + `}`, open: true},
		"deleted before it was placed":  {pod: deleting + `status: {}`, cause: Interrupted, neverStarted: true},
		"deleted, node yet to answer":   {pod: deleting + placed + `status: {phase: Pending}`, open: true},
		"deleted, node says it not ran": {pod: deleting + placed + `status: {phase: Failed, ` + unknown + `}`, cause: Interrupted, neverStarted: true},
		"forced away while pending":     {pod: deleting + placed + `status: {phase: Pending}`, podGone: true, cause: Interrupted},
		"node vanished while pending": {
			pod: placed + `status: {phase: Failed, conditions: [{type: DisruptionTarget, status: "True", reason: DeletionByPodGC}]}`, cause: Interrupted,
		},
		"node out of service while pending": {pod: deleting + placed + `status: {phase: Failed}`, cause: Interrupted, message: "n1 is gone"},
		"runtime could not fork": {
			pod:   placed + `status: {` + exitWith(`exitCode: 128, reason: StartError, message: 'fork/exec /usr/bin/runc: cannot allocate memory'`) + `}`,
			cause: CouldNotStart, neverStarted: true,
		},
		"preempted at the gate":    {job: gated, pod: deleting + `status: {}`, open: true},
		"stopped at the gate":      {job: stopMark + `, ` + gated, pod: `status: {}`, cause: Stopped, neverStarted: true},
		"preempted after the gate": {job: `metadata: {annotations: {kjob/pod: first}}, ` + gated, cause: Interrupted, message: "preempts"},
		"node refused it":          {pod: placed + `status: {phase: Failed, reason: OutOfcpu}`, cause: CouldNotStart, neverStarted: true, message: "OutOfcpu"},
		"no such program": {
			pod:   placed + `status: {` + exitWith(`exitCode: 128, reason: StartError, message: 'exec: "x": not found', startedAt: "1970-01-01T00:00:00Z"`) + `}`,
			cause: CouldNotStart, neverStarted: true, permanent: true,
		},
		"init container out of memory": {
			pod:   placed + `status: {phase: Failed, initContainerStatuses: [{name: fetch, state: {terminated: {exitCode: 137, reason: OOMKilled}}}]}`,
			cause: OutOfMemory, neverStarted: true, permanent: true, message: "fetch",
		},
		"given up":                   {job: giveUp, pod: deleting + placed + `status: {phase: Failed, ` + unknown + `}`, cause: CouldNotStart, neverStarted: true, permanent: true},
		"started as it was given up": {job: giveUp, pod: deleting + placed + `status: {` + exit0 + `}`, cause: Interrupted},
		"stopped with no pod":        {job: stopMark + `, ` + suspended, cause: Stopped, neverStarted: true},
		"suspension not yet heeded":  {job: stopMark + `, spec: {suspend: true}`, open: true},
		"pod removed unseen":         {job: `status: {succeeded: 1}`, cause: Lost},
		"pod last seen running":      {pod: placed + `status: {` + running + `}`, podGone: true, cause: Lost},
		"job gone":                   {jobGone: true, cause: Lost},
		"job gone, pod still runs":   {jobGone: true, pod: deleting + placed + `status: {` + running + `}`, open: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := snapshotOf(t, c.job, c.pod)
			s.jobGone, s.podGone = c.jobGone, c.podGone
			got, ended := s.outcome()
			expect(t, "ended", ended, !c.open)
			if c.open {
				return
			}
			expect(t, "cause", got.Cause, c.cause)
			expect(t, "succeeded", got.Succeeded, c.cause == "")
			expect(t, "started", got.Started, !c.neverStarted)
			expect(t, "permanent", got.Permanent, c.permanent)
			expectIn(t, "message", got.Message, c.message)
		})
	}
}

func TestReasonsForWaiting(t *testing.T) {
	waits := func(fields string) string {
		return placed + `status: {containerStatuses: [{name: main, image: "i:1", state: {waiting: {` + fields + `}}}]}`
	}
	refused := func(why string) string {
		return `reason: FailedCreate, message: 'Error creating: pods "job-x" is forbidden: ` + why + `'`
	}
	for _, c := range []struct {
		pod, event, reason string
		severity           severity
		quota              bool
	}{
		{reason: "being created"},
		{pod: waits(`reason: ContainerCreating`), reason: "pulling"},
		{pod: waits(`reason: ErrImagePull, message: 'rpc error: code = NotFound desc = failed to resolve reference "i:1": i:1: not found'`), reason: "image i:1: i:1: not found", severity: hopeless},
		{pod: waits(`reason: ErrImagePull, message: connection refused`), reason: "refused", severity: transient},
		{pod: waits(`reason: ErrImagePull, message: 401 Unauthorized`), reason: "401", severity: doubtful},
		{pod: waits(`reason: InvalidImageName`), reason: "i:1", severity: hopeless},
		{pod: waits(`reason: CreateContainerConfigError, message: secret "s" not found`), reason: `secret "s"`, severity: doubtful},
		{pod: waits(`reason: ContainerCreating`), event: `reason: FailedMount, count: 1, message: secret "s" not found`, reason: `secret "s"`, severity: transient},
		{pod: waits(`reason: ContainerCreating`), event: `reason: FailedMount, count: 5, message: secret "s" not found`, reason: `secret "s"`, severity: hopeless},
		{pod: `status: {conditions: [{type: PodScheduled, status: "False", message: Insufficient cpu}]}`, reason: "Insufficient cpu", severity: transient},
		{event: refused("exceeded quota: q, requested: pods=1, used: pods=2, limited: pods=2"), reason: "created: exceeded quota", severity: transient, quota: true},
		{event: refused("exceeded quota: q, requested: cpu=1,memory=2Gi, used: cpu=0,memory=0, limited: cpu=2,memory=1Gi"), severity: doubtful, quota: true},
		{event: refused("failed quota: q: must specify cpu"), reason: "must specify", severity: doubtful},
		{event: `reason: FailedCreate, message: failed calling webhook`, reason: "webhook", severity: transient},
	} {
		var event *corev1.Event
		if c.event != "" {
			event = parse[corev1.Event](t, c.event)
		}
		got := snapshotOf(t, "", c.pod).waiting(event)
		expectIn(t, "reason", got.reason, c.reason)
		expect(t, got.reason+": severity", got.severity, c.severity)
		expect(t, got.reason+": quota", got.quota, c.quota)
	}
}

func TestStartClock(t *testing.T) {
	zero := time.Unix(1e9, 0)
	clock := startClock{since: zero, settle: 8 * time.Second}
	for _, step := range []struct {
		second             int
		wait               wait
		announced          bool
		givenUp, permanent bool
	}{
		{second: 1, wait: wait{reason: "pulling"}},
		{second: 4, wait: wait{reason: "pulling"}, announced: true},
		{second: 5, wait: wait{reason: "no secret", severity: doubtful}, announced: true},
		{second: 12, wait: wait{reason: "no secret", severity: doubtful}},
		{second: 13, wait: wait{reason: "no secret", severity: doubtful}, givenUp: true, permanent: true},
		{second: 900, wait: wait{reason: "quota", severity: doubtful, quota: true}, announced: true},
		{second: 959, wait: wait{reason: "no node", severity: transient}, announced: true},
		{second: 960, wait: wait{reason: "no node", severity: transient}, givenUp: true},
	} {
		order, announced := clock.advance(zero.Add(time.Duration(step.second)*time.Second), step.wait, time.Minute, true)
		if announced != step.announced || (order != nil) != step.givenUp || order != nil && order.Permanent != step.permanent {
			t.Errorf("%+v: announced %v, order %+v", step, announced, order)
		}
	}
}

func TestOnlyAnEvictionBeforeTheExitCounts(t *testing.T) {
	success, _ := snapshotOf(t, "", placed+`status: {phase: Succeeded, `+exit0+`}`).outcome()
	for fields, want := range map[string]Cause{
		`reason: Evicted, firstTimestamp: "2026-01-01T00:00:10Z"`:   Interrupted,
		`reason: Evicted, firstTimestamp: "2026-01-01T00:00:11Z"`:   "",
		`reason: Unhealthy, firstTimestamp: "2026-01-01T00:00:05Z"`: "",
	} {
		expect(t, fields, withEviction(success, []corev1.Event{*parse[corev1.Event](t, fields)}).Cause, want)
	}
}

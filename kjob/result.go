package kjob

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/medusa-scheduler/medusa/kjob/internal/kube"
	"github.com/medusa-scheduler/medusa/kjob/internal/state"
)

// MaxResultSize is the most bytes of a ResultFile. Encoded, they fit in a log that the node has not rotated.
const MaxResultSize = 4 << 20

const (
	resultContainer  = "kjob-result"
	annotationResult = ownPrefix + "result"
	signalFolder     = "/.kjob-signal"
	nobody           = 65534
)

// resultScript prints the file on one line of its log, which any follower can read later with no right to exec.
// Its cue is the node's SIGTERM once the containers have ended or, if another runs on, an annotation.
// It then lingers, since a runtime can drop what is written just before an exit.
const resultScript = `trap 'over=1' TERM
while [ -z "$over" ] && [ ! -s ` + signalFolder + `/cue ]; do sleep 1 & wait $!; done
if [ ! -e "$1" ]; then echo none
elif [ ! -r "$1" ]; then echo unreadable
else printf 'file '; head -c "$2" "$1" | base64 | tr -d '\n'; echo ' end'
fi
while [ -z "$over" ]; do sleep 1 & wait $!; done
sleep 1`

// addResultReader shares the result's folder with a sidecar, so the main image needs no shell.
func (b *podBuilder) addResultReader() {
	file := b.spec.ResultFile
	if file == "" {
		return
	}
	mounted := b.mountAt(path.Dir(file))
	if mounted < 0 {
		mounted = len(b.main.VolumeMounts)
		b.main.VolumeMounts = append(b.main.VolumeMounts, corev1.VolumeMount{Name: resultContainer, MountPath: path.Dir(file)})
		empty := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
		b.pod.Volumes = append(b.pod.Volumes, corev1.Volume{Name: resultContainer, VolumeSource: empty})
	}
	b.pod.Volumes = append(b.pod.Volumes, corev1.Volume{Name: "kjob-signal", VolumeSource: corev1.VolumeSource{
		DownwardAPI: &corev1.DownwardAPIVolumeSource{Items: []corev1.DownwardAPIVolumeFile{
			{Path: "cue", FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + annotationResult + "']"}},
		}},
	}})
	amounts := func(cpu, memory string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
	}
	image := cmp.Or(b.spec.ResultImage, b.main.Image)
	b.pod.InitContainers = append(b.pod.InitContainers, corev1.Container{
		Name:            resultContainer,
		Image:           image,
		ImagePullPolicy: corev1.PullIfNotPresent,
		RestartPolicy:   new(corev1.ContainerRestartPolicyAlways),
		Command:         escapeAll([]string{string(Sh), "-c", resultScript, "kjob", file, strconv.Itoa(MaxResultSize + 1)}),
		VolumeMounts:    []corev1.VolumeMount{b.main.VolumeMounts[mounted], {Name: "kjob-signal", MountPath: signalFolder}},
		Resources:       b.limits.fit(corev1.ResourceRequirements{Requests: amounts("10m", "16Mi"), Limits: amounts("500m", "64Mi")}),
		SecurityContext: b.helperSecurity(image),
	})
}

// helperSecurity is the main container's, so that a container of kjob's own shares its files and passes the same admission.
func (b *podBuilder) helperSecurity(image string) *corev1.SecurityContext {
	own := cmp.Or(b.main.SecurityContext.DeepCopy(), &corev1.SecurityContext{})
	own.Privileged = nil
	pod := cmp.Or(b.pod.SecurityContext, &corev1.PodSecurityContext{})
	mustNotBeRoot := *cmp.Or(own.RunAsNonRoot, pod.RunAsNonRoot, new(false))
	if mustNotBeRoot && image != b.main.Image {
		own.RunAsUser = cmp.Or(own.RunAsUser, pod.RunAsUser, new(int64(nobody)))
	}
	return own
}

// Result gives the ResultFile of a Job whose main container has ended, or nil if that wrote none.
// It can be repeated until the Job is deleted. An [ErrRejected] says that the file cannot be had.
func (c *Client) Result(ctx context.Context, ref Ref) ([]byte, error) {
	seen := newView(ref)
	if err := seen.refresh(ctx, c); err != nil {
		return nil, err
	}
	pod := seen.snapshot().pod
	if pod == nil {
		return nil, finalError{ErrNotFound, errors.New("the pod was removed before its result was read")}
	}
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	pods := c.api.Pods(pod.Namespace)
	if len(pod.Spec.Containers) > 1 {
		// Each change has the node look at the pod again.
		patch := mergePatch(object{"uid": pod.UID}, map[string]string{annotationResult: time.Now().UTC().Format(time.RFC3339)}, nil)
		if _, err := pods.Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			return nil, apiError("cannot ask for the result", err)
		}
	}
	stream, err := c.api.LogRequest(pod.Namespace, pod.Name, &corev1.PodLogOptions{Container: resultContainer, Follow: true}).Stream(ctx)
	if err != nil {
		return nil, apiError("cannot read the result", err)
	}
	defer func() { _ = stream.Close() }()
	line, err := bufio.NewReader(io.LimitReader(stream, 2*MaxResultSize)).ReadBytes('\n')
	if errors.Is(err, io.EOF) && state.IsTerminal(pod) {
		return nil, rejectf("the container that reads the result was ended too early")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the result: %w", err)
	}
	return decodeResult(bytes.TrimSpace(line))
}

func decodeResult(line []byte) ([]byte, error) {
	switch string(line) {
	case "none":
		return nil, nil
	case "unreadable":
		return nil, rejectf("only its owner may read the result file: make it readable to all, or set runAsUser")
	}
	encoded, begins := bytes.CutPrefix(line, []byte("file "))
	encoded, ends := bytes.CutSuffix(encoded, []byte(" end"))
	content, err := base64.StdEncoding.AppendDecode([]byte{}, encoded)
	switch {
	case !begins || !ends || err != nil:
		return nil, rejectf("the container that reads the result needs sh, head, base64 and tr, and said: %.200s", line)
	case len(content) > MaxResultSize:
		return nil, rejectf("the result file passes the limit of %d MiB: store the data elsewhere and pass its address", MaxResultSize>>20)
	}
	return content, nil
}

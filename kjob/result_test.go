package kjob

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAReadersLineGivesTheFileOrWhyNot(t *testing.T) {
	for line, want := range map[string]string{"none": "", "file  end": "", "file WzFd end": "[1]"} {
		if content, err := decodeResult([]byte(line)); err != nil || string(content) != want {
			t.Errorf("%q: got %q, %v", line, content, err)
		}
	}
	for _, line := range []string{"unreadable", "file WzFd", "file sh: base64: not found"} {
		if _, err := decodeResult([]byte(line)); !errors.Is(err, ErrRejected) {
			t.Errorf("%q: got %v", line, err)
		}
	}
}

func TestAReaderWithNoShellIsGivenUpAtOnce(t *testing.T) {
	exit := &corev1.ContainerStateTerminated{Reason: "StartError", Message: `exec: "/bin/sh": stat /bin/sh: no such file or directory`}
	if w := containerWaiting(corev1.ContainerStatus{Name: resultContainer, State: corev1.ContainerState{Terminated: exit}}); w.severity != hopeless {
		t.Errorf("got %+v", w)
	}
}

package leader

import (
	"os"
	"strconv"
	"strings"
	"testing"
)

func TestOneProcessToAHome(t *testing.T) {
	dir := t.TempDir()
	first, err := LockHome(dir)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := LockHome(dir); err == nil || !strings.Contains(err.Error(), strconv.Itoa(os.Getpid())) {
		t.Errorf("the refusal should name the holder, got %v", err)
	}
	if err := first.Close(); err != nil {
		t.Fatal(err)
	}
	second, err := LockHome(dir)
	if err != nil {
		t.Fatalf("the lock outlived its holder: %v", err)
	}
	_ = second.Close()
}

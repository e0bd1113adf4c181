package secret

import (
	"bytes"
	"testing"
)

func TestOnlyTheSameKeyOpensAndVerifies(t *testing.T) {
	key, _ := NewKey("one key")
	other, _ := NewKey("another key")
	sealed := key.Seal([]byte("hunter2"))
	if plain, err := key.Open(sealed); err != nil || string(plain) != "hunter2" || bytes.Contains(sealed, plain) {
		t.Errorf("got %q, %v from %q", plain, err, sealed)
	}
	if _, err := other.Open(sealed); err == nil {
		t.Error("another key opened it")
	}
	sealed[len(sealed)-1] ^= 1
	if _, err := key.Open(sealed); err == nil {
		t.Error("a changed value opened")
	}
	signature := key.Sign("log", "7")
	if !key.Verify("log", "7", signature) || key.Verify("log", "8", signature) || key.Verify("token", "7", signature) || other.Verify("log", "7", signature) {
		t.Error("a signature must hold for its own key, purpose and message alone")
	}
}

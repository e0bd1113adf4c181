package tasklog

import (
	"bytes"
	"slices"
	"strings"
)

// minSecretBytes is the length below which masking would garble a log and hide nothing. Python has the same.
const minSecretBytes = 3

// masker replaces secrets in a stream, wherever its writes happen to divide them.
type masker struct {
	// secrets has the longest first, so that one which holds another is hidden whole.
	secrets []string
	// pending is the end of the output so far, which may turn out to begin a secret.
	pending []byte
}

func newMasker(secrets []string) masker {
	secrets = slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool { return len(secret) < minSecretBytes })
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return masker{secrets: secrets}
}

// Mask hides secrets in a text.
func Mask(text string, secrets []string) string {
	m := newMasker(secrets)
	return m.mask(text)
}

func (m *masker) mask(text string) string {
	for _, secret := range m.secrets {
		text = strings.ReplaceAll(text, secret, "***")
	}
	return text
}

// pass gives what can be shown so far, keeping back an end that may turn out to begin a secret.
func (m *masker) pass(output []byte) []byte {
	if len(m.secrets) == 0 {
		return output
	}
	text := append(m.pending, output...)
	cut := len(text)
	for moved := true; moved; {
		moved = false
		for _, secret := range m.secrets {
			if start := straddling(text, cut, secret); start < cut {
				cut = start
				moved = true
			}
		}
		if len(text)-cut > 4*len(m.secrets[0]) {
			break // a secret that overlaps itself without end must not delay the whole stream
		}
	}
	m.pending = slices.Clone(text[cut:])
	return []byte(m.mask(string(text[:cut])))
}

// straddling gives the start of the first occurrence of secret, whole or running off the end of text, that
// a cut would divide. It gives cut when there is none.
func straddling(text []byte, cut int, secret string) int {
	for start := max(0, cut-len(secret)+1); start < cut; start++ {
		if text[start] == secret[0] && bytes.HasPrefix([]byte(secret), text[start:min(len(text), start+len(secret))]) {
			return start
		}
	}
	return cut
}

func (m *masker) flush() []byte {
	rest := m.pending
	m.pending = nil
	return []byte(m.mask(string(rest)))
}

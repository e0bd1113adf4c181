package kjob

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// conceal replaces each of the Spec's Concealed texts with a reference to a variable that comes from the Job's
// Secret. The node puts the text back, so the image needs no shell.
func (b *podBuilder) conceal() {
	texts := slices.Clone(b.spec.Concealed)
	slices.SortFunc(texts, func(a, b string) int { return len(b) - len(a) }) // one may hold another
	for _, container := range b.containers() {
		b.concealIn(container, texts)
	}
}

func (b *podBuilder) concealIn(container *corev1.Container, texts []string) {
	var variables []corev1.EnvVar
	hide := func(field *string) {
		var hidden strings.Builder
		for rest := *field; rest != ""; {
			number, length := concealedAt(rest, texts)
			if length == 0 {
				hidden.WriteByte(rest[0])
				rest = rest[1:]
				continue
			}
			name := fmt.Sprint("KJOB_CONCEALED_", number)
			if !slices.ContainsFunc(variables, func(v corev1.EnvVar) bool { return v.Name == name }) {
				b.secretData[name] = []byte(texts[number])
				variables = append(variables, secretVariable(name, b.secretName, name))
			}
			// After an odd number of dollar signs, the last one would escape the reference.
			before := hidden.String()
			dollars := len(before) - len(strings.TrimRight(before, "$"))
			if dollars%2 == 1 {
				hidden.WriteByte('$')
			}
			hidden.WriteString("$(" + name + ")")
			rest = rest[length:]
		}
		*field = hidden.String()
	}
	for _, words := range [][]string{container.Command, container.Args} {
		for i := range words {
			hide(&words[i])
		}
	}
	for i := range container.Env {
		hide(&container.Env[i].Value)
	}
	container.Env = append(variables, container.Env...) // a variable can refer only to earlier ones
}

// concealedAt finds the text with which a field begins, escaped or not. The length is 0 if there is none.
func concealedAt(field string, texts []string) (number, length int) {
	for number, text := range texts {
		if text == "" || text[0] != field[0] {
			continue
		}
		for _, spelling := range []string{escape(text), text} {
			if strings.HasPrefix(field, spelling) {
				return number, len(spelling)
			}
		}
	}
	return 0, 0
}

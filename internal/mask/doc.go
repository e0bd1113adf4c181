// Package mask decides what is a secret, and hides it. No other code, in Go or in Python, makes that decision.
//
// A value is a secret by its name ([Sensitive]) or by its place in a text, as a URI's password is. [In] finds such values.
// Once found, a secret is hidden by its value, in each of its [Spellings], wherever a [Masker] meets it.
//
// A secret is hidden in one of two reaches:
//
//   - On the whole site, if it is stored or in the environment, and could not be taken for an ordinary word ([Distinct]).
//   - In each attempt that is given it, and in whatever that attempt passes on. This covers every secret.
//
// The password "airflow" thus leaves the logs of other tasks readable, and those logs do not give it away.
package mask

// Hidden stands for a value that must not be shown.
const Hidden = "***"

// shortest is the length below which masking would garble a text and hide nothing.
const shortest = 3

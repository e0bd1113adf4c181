package kjob

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

var (
	// ErrRejected marks a request that is invalid or forbidden, or whose namespace does not exist.
	ErrRejected = errors.New("rejected")
	// ErrNotPrepared marks an [ErrRejected] that no change to the Spec can mend: the credentials lack a permission,
	// or the namespace is missing or is being deleted.
	ErrNotPrepared = fmt.Errorf("%w: the cluster is not prepared", ErrRejected)
	// ErrNotFound marks a Job that is missing, or whose name now belongs to another Job.
	ErrNotFound = errors.New("not found")
)

// Retryable reports whether the call that gave err is worth repeating, as after a full quota,
// a conflict or a network fault.
func Retryable(err error) bool {
	return err != nil && !errors.Is(err, ErrRejected) && !errors.Is(err, ErrNotFound)
}

// finalError is an error of a kind, such as ErrRejected, whose name is not added to the message.
type finalError struct{ kind, err error }

func (e finalError) Error() string   { return e.err.Error() }
func (e finalError) Unwrap() []error { return []error{e.kind, e.err} }

func rejectf(format string, args ...any) error {
	return finalError{ErrRejected, fmt.Errorf(format, args...)}
}

func notFound(ref Ref) error {
	return finalError{ErrNotFound, fmt.Errorf("the Job %s does not exist", ref)}
}

// apiError says what was being done, and marks the answers that will not change.
func apiError(doing string, err error) error {
	if err == nil {
		return nil
	}
	if lacksPermission(err) || lacksNamespace(err) {
		return finalError{ErrNotPrepared, fmt.Errorf("%s: %w", doing, err)}
	}
	if isRefusal(err) {
		return rejectf("%s: %w", doing, err)
	}
	return fmt.Errorf("%s: %w", doing, err)
}

// isRefusal says whether the cluster would give the same error again.
func isRefusal(err error) bool {
	if apierrors.IsForbidden(err) {
		return !mentionsFullQuota(err.Error())
	}
	isMalformed := apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err)
	return isMalformed || apierrors.IsNotFound(err)
}

// lacksPermission goes by the text, because a policy that refuses an object gives the same code.
func lacksPermission(err error) bool {
	return apierrors.IsForbidden(err) && unauthorized.MatchString(err.Error())
}

var unauthorized = regexp.MustCompile(`User ".*" cannot \w+ resource`)

func lacksNamespace(err error) bool {
	isMissing := apierrors.IsNotFound(err) && strings.HasPrefix(err.Error(), "namespaces ")
	return isMissing || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// mentionsFullQuota goes by the text, because Kubernetes gives a quota the same code as any other refusal.
func mentionsFullQuota(message string) bool {
	return strings.Contains(message, "exceeded quota") || strings.Contains(message, "status unknown for quota")
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

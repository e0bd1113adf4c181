// Package worker claims attempts, hands them to a runner, serves their logs and reports their results.
//
// A message only offers an attempt. The worker claims it in the database, acknowledges the message at once,
// and from then on writes under the lease that the claim gave. If another worker claims the attempt, every
// write fails and this one lets go.
//
// Nothing starts before the database says where to find it. The Kubernetes runner makes its Job suspended,
// records it and only then resumes it; the process runner records a lock file that the process will hold. So
// whoever claims an attempt next either rejoins the Job or proves that the process is gone, and never starts
// a second one.
//
// The result and the log are stored first, and the Job is deleted afterwards. An outage of the database delays
// the result and does not touch the task.
package worker

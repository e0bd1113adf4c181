package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// Bucket holds objects outside the database.
type Bucket interface {
	// String names it, with no secret, in 250 characters at most.
	fmt.Stringer
	Put(ctx context.Context, key string, content []byte) error
	// Get fails with fs.ErrNotExist for an object that is not there, and Delete does not.
	Get(ctx context.Context, key string) ([]byte, error)
	Delete(ctx context.Context, key string) error
}

// ErrBucketAway means that a log cannot be had from its bucket for now.
var ErrBucketAway = errors.New("this log cannot be read from its bucket just now")

const (
	// uploadTimeout is the longest that a bucket holds a result up, and bucketRest how long it is then left alone.
	uploadTimeout = 5 * time.Second
	bucketRest    = 30 * time.Second
	bucketTimeout = 15 * time.Second
)

type logBucket struct {
	Bucket
	logger   *slog.Logger
	failedAt atomic.Pointer[time.Time]
}

// KeepLogsIn has logs archived in a bucket. It must come before any other use of the Store.
func (s *Store) KeepLogsIn(bucket Bucket, logger *slog.Logger) {
	s.logBucket = &logBucket{Bucket: bucket, logger: logger}
}

// objectKey holds the lease, so that a worker which has lost an attempt cannot overwrite its successor's log.
func (s *Store) objectKey(c *logChunk) string {
	return fmt.Sprintf("%s/%d/%d-%06d.log.zst", s.installation, c.AttemptID, c.Lease, c.Number)
}

// stow gives the row for a piece of the log. The content stays in it unless the bucket has taken it.
func (l *Lease) stow(ctx context.Context, number int, content []byte) logChunk {
	chunk := logChunk{AttemptID: l.Attempt.ID, Lease: l.Attempt.Lease, Number: number, Content: compress(content)}
	bucket := l.store.logBucket
	if bucket == nil || len(content) == 0 {
		return chunk
	}
	if at := bucket.failedAt.Load(); at != nil && time.Since(*at) < bucketRest {
		return chunk
	}
	uploading, cancel := context.WithTimeout(ctx, uploadTimeout)
	defer cancel()
	if err := bucket.Put(uploading, l.store.objectKey(&chunk), chunk.Content); err == nil {
		chunk.Bucket, chunk.Content = bucket.String(), nil
	} else if ctx.Err() == nil {
		bucket.failedAt.Store(new(time.Now()))
		bucket.logger.Warn("cannot write to the log bucket; logs go to the database meanwhile", "bucket", bucket.String(), "error", err)
	}
	return chunk
}

// fetch looks in the bucket that is set even if the piece went to another, as the objects may have been copied.
func (s *Store) fetch(ctx context.Context, chunk *logChunk) ([]byte, error) {
	elsewhere := flow.NotFoundf("this log is in the bucket %s, which the web's --log-bucket does not name; set that again to read it", chunk.Bucket)
	if s.logBucket == nil {
		return nil, elsewhere
	}
	ctx, cancel := context.WithTimeout(ctx, bucketTimeout)
	defer cancel()
	content, err := s.logBucket.Get(ctx, s.objectKey(chunk))
	switch {
	case err == nil:
		return content, nil
	case !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w (%s): %w", ErrBucketAway, s.logBucket, err)
	case chunk.Bucket != s.logBucket.String():
		return nil, elsewhere
	}
	return nil, flow.NotFoundf("this log is no longer in the bucket %s: something else has deleted %s", chunk.Bucket, s.objectKey(chunk))
}

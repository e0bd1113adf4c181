package logdb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
)

// Bucket holds objects outside the database.
type Bucket interface {
	// String names the bucket, with no secret, in 250 characters at most.
	fmt.Stringer
	Put(ctx context.Context, key string, content []byte) error
	// Get fails with fs.ErrNotExist for an object that is not there. Delete accepts such an object.
	Get(ctx context.Context, key string) ([]byte, error)
	Delete(ctx context.Context, key string) error
}

// ErrBucketUnavailable means that a log cannot be read from its bucket for now.
var ErrBucketUnavailable = i18n.Refusef("this log cannot be read from its bucket just now").Text().Err()

const (
	// uploadTimeout is the longest that a bucket may delay an attempt's result.
	uploadTimeout = 5 * time.Second
	// pauseAfterFailure is how long logs go to the database after an upload has failed.
	pauseAfterFailure = 30 * time.Second
	bucketTimeout     = 15 * time.Second
)

// Archive is the place for an installation's logs outside the database.
type Archive struct {
	installation string
	// bucket is nil while logs stay in the database.
	bucket   Bucket
	logger   *slog.Logger
	failedAt atomic.Pointer[time.Time]
}

// NewArchive makes an Archive with no bucket.
func NewArchive(installation string) *Archive { return &Archive{installation: installation} }

// UseBucket has logs archived in a bucket. It must come before any other use of the store.
func (s *Store) UseBucket(bucket Bucket, logger *slog.Logger) {
	s.archive.bucket = bucket
	s.archive.logger = logger
	s.archive.failedAt.Store(nil)
}

// objectKey holds the lease, so that a worker which has lost an attempt cannot overwrite its successor's log.
func (a *Archive) objectKey(chunk *Chunk) string {
	return fmt.Sprintf("%s/%d/%d-%06d.log.zst", a.installation, chunk.AttemptID, chunk.Lease, chunk.Number)
}

// Upload offers a piece of a log to the bucket, and gives the row to store. The row holds the content unless the bucket
// has taken it.
func (s *Store) Upload(ctx context.Context, attempt *flow.Attempt, number int, content []byte) Chunk {
	archive := s.archive
	chunk := Chunk{AttemptID: attempt.ID, Lease: attempt.Lease, Number: number, Content: sqldb.Compress(content)}
	if archive.bucket == nil || len(content) == 0 {
		return chunk
	}
	if at := archive.failedAt.Load(); at != nil && time.Since(*at) < pauseAfterFailure {
		return chunk
	}
	uploading, cancel := context.WithTimeout(ctx, uploadTimeout)
	defer cancel()
	err := archive.bucket.Put(uploading, archive.objectKey(&chunk), chunk.Content)
	switch {
	case err == nil:
		chunk.Bucket = archive.bucket.String()
		chunk.Content = nil
	case ctx.Err() == nil:
		archive.failedAt.Store(new(time.Now()))
		archive.logger.Warn("cannot write to the log bucket; logs go to the database meanwhile", "bucket", archive.bucket.String(),
			"error", err)
	}
	return chunk
}

// fetch looks in the current bucket even if the piece went to another, because the objects may have been copied.
func (a *Archive) fetch(ctx context.Context, chunk *Chunk) ([]byte, error) {
	elsewhere := flow.NotFoundf("this log is in the bucket %s, which the web's --log-bucket does not name; set that again to read it",
		chunk.Bucket)
	if a.bucket == nil {
		return nil, elsewhere
	}
	ctx, cancel := context.WithTimeout(ctx, bucketTimeout)
	defer cancel()
	content, err := a.bucket.Get(ctx, a.objectKey(chunk))
	switch {
	case err == nil:
		return content, nil
	case !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w (%s): %w", ErrBucketUnavailable, a.bucket, err)
	case chunk.Bucket != a.bucket.String():
		return nil, elsewhere
	}
	return nil, flow.NotFoundf("this log is no longer in the bucket %s: something else has deleted %s", chunk.Bucket, a.objectKey(chunk))
}

// DeleteTrashedObjects deletes from the bucket up to limit pieces of removed logs, and gives them. The caller then
// passes them to ForgetTrash.
func (s *Store) DeleteTrashedObjects(ctx context.Context, limit int) ([]Chunk, error) {
	const atOnce = 8
	bucket := s.archive.bucket
	if bucket == nil {
		return nil, s.db.CheckCaller(ctx)
	}
	chunks, err := sqldb.SelectAll[Chunk](s.db.Read(ctx), "SELECT * FROM log_trash WHERE bucket = ? ORDER BY attempt_id LIMIT ?",
		bucket.String(), limit)
	if err != nil {
		return nil, err
	}
	group, deleting := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, chunk := range chunks {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(deleting, bucketTimeout)
			defer cancel()
			return bucket.Delete(ctx, s.archive.objectKey(&chunk))
		})
	}
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("removed logs stay in %s until the next time: %w", bucket, err)
	}
	return chunks, nil
}

// ForgetTrash takes pieces that have been deleted from the bucket off the list in log_trash.
func ForgetTrash(tx *gorm.DB, chunks []Chunk) error {
	const forget = "DELETE FROM log_trash WHERE bucket = ? AND attempt_id = ? AND lease = ? AND number = ?"
	for _, chunk := range chunks {
		if err := tx.Exec(forget, chunk.Bucket, chunk.AttemptID, chunk.Lease, chunk.Number).Error; err != nil {
			return err
		}
	}
	return nil
}

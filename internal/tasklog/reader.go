package tasklog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/secret"
	"github.com/medusa-scheduler/medusa/internal/store"
)

// ErrWorkerAway means that a running attempt's log cannot be had for now. It returns when a worker takes the
// attempt over.
var ErrWorkerAway = errors.New("the attempt's worker does not answer")

// Piece is a part of a log.
type Piece struct {
	Text []byte
	// Next is the offset to read from next, and Done says that the log will never have more.
	Next int64
	Done bool
	// Edition changes when another worker takes over and writes the log afresh. Offsets hold within one.
	Edition int
}

// Reader reads logs from wherever they are now.
type Reader struct {
	store  *store.Store
	key    *secret.Key
	client *http.Client
}

// NewReader makes a Reader.
func NewReader(s *store.Store, key *secret.Key) *Reader {
	return &Reader{s, key, &http.Client{
		Timeout:       5 * time.Second,
		Transport:     &http.Transport{IdleConnTimeout: 30 * time.Second}, // a worker is never behind a proxy
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Read gives up to ReadBytes from offset. A Piece with no text that is not Done means "nothing yet".
func (r *Reader) Read(ctx context.Context, attemptID, offset int64) (Piece, error) {
	attempt, err := r.store.Attempt(ctx, attemptID)
	if err != nil {
		return Piece{}, err
	}
	if attempt.State.Over() {
		return r.archived(ctx, attempt, offset)
	}
	piece := Piece{Next: offset, Edition: attempt.Lease}
	if attempt.LogURL == "" {
		return piece, nil
	}
	if piece.Text, err = r.fetch(ctx, attempt, offset); err == nil {
		piece.Next += int64(len(piece.Text))
		return piece, nil
	}
	if later, laterErr := r.store.Attempt(ctx, attemptID); laterErr == nil && later.State.Over() {
		return r.archived(ctx, later, offset) // it ended between the two reads
	}
	return piece, fmt.Errorf("%w: %v", ErrWorkerAway, err)
}

func (r *Reader) archived(ctx context.Context, attempt *flow.Attempt, offset int64) (Piece, error) {
	piece := Piece{Next: attempt.LogBytes, Done: true, Edition: attempt.Lease}
	if offset >= attempt.LogBytes {
		return piece, nil
	}
	chunk, err := r.store.LogChunk(ctx, attempt, int(offset/store.LogChunkBytes))
	if err != nil {
		return Piece{}, err
	}
	piece.Text = chunk[offset%store.LogChunkBytes:]
	piece.Next = offset + int64(len(piece.Text))
	piece.Done = piece.Next >= attempt.LogBytes
	return piece, nil
}

func (r *Reader) fetch(ctx context.Context, attempt *flow.Attempt, offset int64) ([]byte, error) {
	if attempt.WorkerID == 0 {
		return nil, errors.New("no worker holds it") // and its address may be somebody else's by now
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("%s?offset=%d", attempt.LogURL, offset), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", authorization(r.key, attempt.ID))
	response, err := r.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK:
		return io.ReadAll(io.LimitReader(response.Body, ReadBytes))
	case http.StatusNotFound:
		return nil, nil // it has claimed the attempt and not opened the log yet, or has just archived it
	default:
		return nil, fmt.Errorf("%s answered %s", attempt.LogURL, response.Status)
	}
}

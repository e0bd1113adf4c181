package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/store/attemptdb"
	"github.com/medusa-scheduler/medusa/internal/store/leasedb"
	"github.com/medusa-scheduler/medusa/internal/store/logdb"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/tasklog"
)

// lastWordsTimeout is how long a stopping worker tries to store a result that it has.
const lastWordsTimeout = 5 * time.Second

// take carries a claimed attempt out in the background, and then frees its slot.
func (w *Worker) take(working context.Context, lease *leasedb.Lease) {
	attempt := &Attempt{Attempt: &lease.Attempt, lease: lease, outage: w.outage, broker: w.Broker, xcoms: map[string]json.RawMessage{}}
	ctx, abandon := context.WithCancelCause(working)
	attempt.abandon = abandon
	attempt.stopping, attempt.stop = context.WithCancelCause(context.Background())
	if !attempt.StopReason.IsZero() {
		attempt.stop(attempt.StopReason.Err())
	}
	w.mu.Lock()
	w.attempts[attempt.ID] = attempt
	w.mu.Unlock()
	w.carrying.Go(func() {
		stored := w.carry(ctx, attempt)
		w.mu.Lock()
		delete(w.attempts, attempt.ID)
		w.mu.Unlock()
		<-w.slots
		if stored {
			w.Broker.Wake(broker.Schedulers)
			cleaning, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWordsTimeout)
			w.Runner.Remove(cleaning, attempt)
			cancel()
		}
		if attempt.log != nil {
			_ = attempt.log.Close() // what matters of it is archived, or is the next worker's to fetch
			if stored {
				_ = os.RemoveAll(attempt.log.Path())
			}
		}
		abandon(nil)
	})
}

// carry reports whether it has stored the attempt's result.
func (w *Worker) carry(ctx context.Context, attempt *Attempt) bool {
	var result flow.Result
	err := w.open(attempt)
	switch {
	case err == nil && attempt.spec.Command != nil && attempt.spec.Command.Settled != nil:
		settled := attempt.spec.Command.Settled
		result = flow.Result{Outcome: settled.State, Message: i18n.Verbatim(settled.Message)}
		attempt.returnValue = settled.Value
	case err == nil:
		result, err = w.Runner.Run(ctx, attempt)
		attempt.lateWrites.Wait()
	case attempt.Handle != "":
		err = &declined{err.Error()} // it may be running, so it is not ours to fail
	case errors.Is(err, sqldb.ErrUnreadable):
		result, err = couldNotStart(flow.BlameTask, err), nil
	default:
		result = couldNotStart(flow.BlameNotStarted, err)
		err = nil
	}

	// A result that is known is worth a few more seconds, even while the worker stops.
	finishing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastWordsTimeout, cancel) })()
	if err == nil {
		err = w.finish(finishing, attempt, result)
	} else if ctx.Err() == nil && !leaseLost(err) {
		w.Logger.Warn("leaving an attempt to another worker", "attempt", attempt.ID, "reason", err)
		reason := reasons.WaitStarting.Because(i18n.FromError(err))
		_ = attempt.release(finishing, reason) // or the worker's end releases it
	}
	return err == nil
}

// open reads the attempt's spec and starts its log.
func (w *Worker) open(attempt *Attempt) error {
	spec, err := attempt.lease.Spec()
	if err != nil {
		return err
	}
	path := attemptPath(w.LogDir, w.Store.Installation(), attempt.ID, fmt.Sprint(attempt.Lease, ".log"))
	create := tasklog.Create
	if spec.Streaming {
		create = tasklog.CreateForStream
	}
	log, err := create(path, spec.Secrets, w.Echo)
	if err != nil {
		return fmt.Errorf("the worker cannot write a log: %w", err)
	}
	w.mu.Lock()
	attempt.spec, attempt.log = spec, log
	w.mu.Unlock()
	return nil
}

// finish stores the result with the log.
func (w *Worker) finish(ctx context.Context, attempt *Attempt, result flow.Result) error {
	ending := attemptdb.Ending{Result: result, ReturnValue: attempt.returnValue}
	if err := w.pushXComs(ctx, attempt); err != nil {
		return err
	}
	if attempt.log != nil {
		if err := w.conclude(ctx, attempt, &ending); err != nil {
			return err
		}
		if err := w.archive(ctx, attempt, &ending); err != nil {
			return err
		}
	}
	return attempt.write(ctx, func() error { return attempt.lease.Finish(ctx, ending) })
}

// conclude makes the task's result of the runner's, and closes the log with it.
func (w *Worker) conclude(ctx context.Context, attempt *Attempt, ending *attemptdb.Ending) error {
	log, command := attempt.log, attempt.spec.Command
	if command != nil {
		ending.Result = judgeCommand(ending.Result, command)
	} else {
		var report *flow.Report
		if err := attempt.write(ctx, func() (err error) { report, err = w.Store.Attempts.Report(ctx, attempt.ID); return err }); err != nil {
			return err
		}
		ending.Result = judgePython(ending.Result, report)
	}
	if ending.Outcome == flow.Success && command != nil && command.PushOutput {
		if line, whole := log.LastLine(); whole {
			ending.ReturnValue, _ = json.Marshal(line) // a string always marshals
		} else {
			log.Notef("The last line is longer than %d KiB, so it is not kept as an XCom.", tasklog.MaxLastLineBytes>>10)
		}
	}
	ending.Message = ending.Message.Edit(log.Mask)
	if ending.Outcome == flow.Failed {
		ending.LastLines = log.LastLines()
	}
	log.Notef("%s", closingLine(attempt.spec.Context.TaskID, ending.Result))
	return nil
}

// archive stores every piece of the log but the last, which goes with the result.
func (w *Worker) archive(ctx context.Context, attempt *Attempt, ending *attemptdb.Ending) error {
	contents, first, size, err := attempt.log.Contents()
	if err != nil {
		w.Logger.Error("part of a task's log could not be written", "attempt", attempt.ID, "error", err)
	}
	// A stream's pieces keep their numbers, so that a reader's offset still holds in the archive.
	for offset := first; offset < first+size; offset += logdb.ChunkBytes {
		number := int(offset / logdb.ChunkBytes)
		chunk := make([]byte, min(logdb.ChunkBytes, first+size-offset))
		if _, err := io.ReadFull(contents, chunk); err != nil {
			w.Logger.Error("part of a task's log could not be read back", "attempt", attempt.ID, "error", err)
			return nil // the result matters more
		}
		if ending.LogTail != nil {
			if err := attempt.write(ctx, func() error { return attempt.lease.PutLogChunk(ctx, number-1, ending.LogTail) }); err != nil {
				return err
			}
		}
		ending.LogTail = chunk
		ending.LogBytes = offset + int64(len(chunk))
	}
	return nil
}

package load

import (
	"context"
	"errors"
	"io/fs"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
)

// refusalOf says why a scan's folder is refused, or gives "". A folder that is not there yet is only waited for.
func refusalOf(snapshot *dagfolder.Snapshot, err error) string {
	switch {
	case err == nil:
		return snapshot.Refusal
	case errors.Is(err, fs.ErrNotExist):
		return ""
	default:
		return err.Error()
	}
}

// publishRefusal keeps the stored refusal equal to the last scan's.
func (p *publisher) publishRefusal(ctx context.Context) error {
	if err := p.readStored(ctx); err != nil {
		return err
	}
	if p.refusal == p.loader.refusal {
		return nil
	}
	p.loader.settled.Store(0)
	if err := p.term.PutRefusal(ctx, p.loader.refusal); err != nil {
		return err
	}
	p.refusal = p.loader.refusal
	p.loader.Published()
	return nil
}

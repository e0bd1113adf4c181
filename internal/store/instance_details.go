package store

import (
	"context"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// InstanceNotes gives the notes that people have put on some instances, by instance.
func (s *Store) InstanceNotes(ctx context.Context, instances []ListedInstance) (map[int64]string, error) {
	type noteRow struct {
		InstanceID int64
		Note       string
	}
	rows, err := selectIn[noteRow](s.read(ctx), "SELECT * FROM instance_notes WHERE instance_id IN ?", distinct(instances, func(i ListedInstance) int64 { return i.ID }))
	notes := map[int64]string{}
	for _, row := range rows {
		notes[row.InstanceID] = row.Note
	}
	return notes, err
}

// SetInstanceNotes replaces the note of some instances. A clear leaves it.
func (s *Store) SetInstanceNotes(ctx context.Context, instances []flow.Instance, note string) error {
	if len(note) > flow.MaxNoteBytes {
		return flow.Invalidf("note has %d bytes, and the limit is %d", len(note), flow.MaxNoteBytes)
	}
	return s.write(ctx, func(tx *gorm.DB) error {
		_, err := execIn(tx, "REPLACE INTO instance_notes (instance_id, note) SELECT id, ? FROM instances WHERE id IN ?", instanceIDs(instances), note)
		return err
	})
}

// SetXCom stores a person's value under an instance's current attempt. It must exist already, or must not.
func (s *Store) SetXCom(ctx context.Context, instance *ListedInstance, push flow.Push, exists bool) error {
	if err := checkPush(push); err != nil {
		return err
	}
	return s.write(ctx, func(tx *gorm.DB) error {
		attemptID, err := selectOne[int64](tx, nil, "SELECT attempt_id FROM instances WHERE id = ?"+s.forUpdate(), instance.ID)
		if err != nil {
			return err
		}
		stored, err := selectOne[string](tx, nil, "SELECT name FROM xcoms WHERE attempt_id = ? AND name = ?", valueOf(attemptID), push.Key)
		switch {
		case err != nil:
			return err
		case exists && stored == nil:
			return flow.NotFoundf("task %q has no XCom %q in run %q", instance.Title(), push.Key, instance.Run.Name)
		case !exists && stored != nil:
			return flow.Conflictf("task %q has the XCom %q already; PATCH changes it", instance.Title(), push.Key)
		case valueOf(attemptID) == 0:
			return flow.Invalidf("an XCom belongs to an attempt, and task %q has had none since it was made or cleared", instance.Title())
		}
		return putXCom(tx, *attemptID, push)
	})
}

package deploydb

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/inboxdb"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
)

// Rollback makes an earlier deploy live, whatever the DAG folder holds.
type Rollback struct {
	DeployID   int64
	CommitHash string
	AskedBy    string
	AskedAt    time.Time
}

// CurrentRollback gives the rollback in force, or nil.
func (s *Store) CurrentRollback(ctx context.Context) (*Rollback, error) {
	return ReadRollback(s.db.Read(ctx))
}

// ReadRollback is CurrentRollback within a transaction.
func ReadRollback(db *gorm.DB) (*Rollback, error) {
	return sqldb.SelectOne[Rollback](db, nil, "SELECT r.*, d.commit_hash FROM rollbacks r JOIN deploys d ON d.id = r.deploy_id")
}

// RollBack pins a deploy, named by its number or by the start of its commit's hash. With no name it goes one
// change back from what is live, or from where it was last rolled back to.
func (s *Store) RollBack(ctx context.Context, to, by string) (*Rollback, error) {
	var rollback *Rollback
	err := s.db.Write(ctx, func(tx *gorm.DB) error {
		target, err := rollbackTarget(tx, strings.ToLower(strings.TrimSpace(to)))
		if err != nil {
			return err
		}
		// The lock keeps retention from removing the deploy meanwhile.
		removed := flow.NotFoundf("deploy %d has just been removed", target.ID)
		if _, err := sqldb.SelectOne[int64](tx, removed, "SELECT id FROM deploys WHERE id = ?"+s.db.Dialect.ForUpdate(),
			target.ID); err != nil {
			return err
		}
		rollback = &Rollback{DeployID: target.ID, CommitHash: target.CommitHash, AskedBy: by, AskedAt: flow.Now()}
		err = tx.Exec("REPLACE INTO rollbacks (id, deploy_id, asked_by, asked_at) VALUES (1, ?, ?, ?)", target.ID, by,
			rollback.AskedAt).Error
		if err != nil {
			return err
		}
		return inboxdb.Announce(tx, inboxdb.ChangedRollback, 0)
	})
	return rollback, err
}

// Resume ends a rollback, so that the DAG folder counts again.
func (s *Store) Resume(ctx context.Context) error {
	return inboxdb.ExecAndAnnounce(ctx, s.db, inboxdb.ChangedRollback,
		flow.Conflictf("nothing is rolled back, so there is nothing to resume"), "DELETE FROM rollbacks")
}

var commitPrefix = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

func rollbackTarget(tx *gorm.DB, to string) (*Deploy, error) {
	if to == "" {
		return Previous(tx)
	}
	if commitPrefix.MatchString(to) {
		matches, err := sqldb.SelectAll[Deploy](tx,
			"SELECT * FROM deploys WHERE commit_hash LIKE ? AND NOT is_rollback ORDER BY id DESC", to+"%")
		if err != nil {
			return nil, err
		}
		for _, match := range matches {
			if match.CommitHash != matches[0].CommitHash {
				return nil, flow.Invalidf("several commits start with %s; give more of the hash", to)
			}
		}
		if len(matches) > 0 {
			return &matches[0], nil
		}
	}
	if id, err := strconv.ParseInt(to, 10, 64); err == nil {
		return findDeploy(tx, id)
	}
	return nil, flow.NotFoundf(
		"%q is neither a deploy's number nor 7 or more digits of a commit that has been live; see `medusa deploys list`", to)
}

// Previous gives the deploy that a rollback with no name goes to.
func Previous(db *gorm.DB) (*Deploy, error) {
	none := flow.NotFoundf("there is no earlier deploy to roll back to")
	rollback, err := ReadRollback(db)
	if err != nil {
		return nil, err
	}
	var from *Deploy
	if rollback != nil {
		from, err = findDeploy(db, rollback.DeployID)
	} else {
		from, err = ReadLive(db)
	}
	if err != nil {
		return nil, err
	}
	if from == nil {
		return nil, none
	}
	const earlier = "SELECT * FROM deploys WHERE id < ? AND manifest_hash <> ? ORDER BY id DESC LIMIT 1"
	return sqldb.SelectOne[Deploy](db, none, earlier, from.ID, from.ManifestHash)
}

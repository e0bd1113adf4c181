package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
	"github.com/medusa-scheduler/medusa/internal/flow"
)

// Deploy is one content that the DAG folder has had.
type Deploy struct {
	ID           int64
	ManifestHash string
	// CommitHash, Subject and Author are empty for a folder that did not come from git.
	CommitHash string
	Subject    string
	Author     string
	// FolderSequence is the highest that any deployed folder has had so far.
	FolderSequence int64
	// IsRollback is set when a person brought an earlier content back.
	IsRollback bool
	CreatedAt  time.Time
}

// ErrBehind refuses a folder that is older than the live one, as a new leader's may be for a moment.
var ErrBehind = errors.New("this scheduler's DAG folder is behind")

// Deploy gives one deploy.
func (s *Store) Deploy(ctx context.Context, id int64) (*Deploy, error) {
	return findDeploy(s.read(ctx), id)
}

func findDeploy(db *gorm.DB, id int64) (*Deploy, error) {
	return selectOne[Deploy](db, flow.NotFoundf("there is no deploy %d", id), "SELECT * FROM deploys WHERE id = ?", id)
}

// LiveDeploy gives the latest deploy, or nil.
func (s *Store) LiveDeploy(ctx context.Context) (*Deploy, error) { return liveDeploy(s.read(ctx)) }

func liveDeploy(db *gorm.DB) (*Deploy, error) {
	return selectOne[Deploy](db, nil, "SELECT * FROM deploys ORDER BY id DESC LIMIT 1")
}

// Deploys gives a page of deploys, the latest first, and how many there are.
func (s *Store) Deploys(ctx context.Context, page Page) ([]Deploy, int, error) {
	deploys, err := selectAll[Deploy](s.read(ctx), "SELECT * FROM deploys ORDER BY id DESC LIMIT ? OFFSET ?", page.Limit, page.Offset)
	if err != nil {
		return nil, 0, err
	}
	total, err := selectOne[int](s.read(ctx), nil, "SELECT COUNT(*) FROM deploys")
	return deploys, valueOf(total), err
}

// PutDeploy makes a manifest, whose files are stored, the live one; deploy says where it came from. The DAGs of
// the changing files stay on the code that they have until PublishFiles brings their new definitions.
func (t *Term) PutDeploy(ctx context.Context, manifest dagfolder.Manifest, deploy Deploy, changing []string) (id int64, err error) {
	deploy.ManifestHash, err = t.putBlob(ctx, manifest.Encode())
	if err != nil {
		return 0, err
	}
	deploy.Subject = fit(deploy.Subject)
	deploy.Author = fit(deploy.Author)
	err = t.lead(ctx, func(tx *gorm.DB) error {
		live, err := liveDeploy(tx)
		if err != nil {
			return err
		}
		row := deploy
		row.CreatedAt = flow.Now()
		if live != nil {
			row.FolderSequence = max(row.FolderSequence, live.FolderSequence)
			if live.ManifestHash == row.ManifestHash && live.CommitHash == row.CommitHash {
				id = live.ID
				return tx.Exec("UPDATE deploys SET folder_sequence = ? WHERE id = ?", row.FolderSequence, id).Error
			}
			if row.CommitHash != "" && !row.IsRollback && deploy.FolderSequence < live.FolderSequence {
				return fmt.Errorf("%w: it holds the commit %.10s, and %.10s is live", ErrBehind, row.CommitHash, live.CommitHash)
			}
			if _, err := execIn(tx, "UPDATE dags SET held_deploy_id = ? WHERE held_deploy_id = 0 AND file IN ?", changing, live.ID); err != nil {
				return err
			}
		}
		if err := t.holdFiles(tx, append(fileHashes(t.addedTo(live, manifest)), row.ManifestHash)); err != nil {
			return err
		}
		err = tx.Create(&row).Error
		id = row.ID
		return err
	})
	if err == nil {
		t.lastDeployed.Store(&hashedManifest{deploy.ManifestHash, manifest})
	}
	return id, err
}

type hashedManifest struct {
	hash  string
	files dagfolder.Manifest
}

// addedTo leaves out the files that the live deploy is known to have, as retention keeps those anyway.
func (t *Term) addedTo(live *Deploy, manifest dagfolder.Manifest) dagfolder.Manifest {
	if last := t.lastDeployed.Load(); last != nil && live != nil && last.hash == live.ManifestHash {
		return manifest.Since(last.files)
	}
	return manifest
}

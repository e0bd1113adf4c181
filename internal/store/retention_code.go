package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
	"github.com/medusa-scheduler/medusa/internal/flow"
)

// pinGrace outlasts any transaction that read which code is live just before that was replaced.
const pinGrace = time.Minute

// cleanCode removes the versions and deploys that were replaced before a time, and then the files that no deploy has.
func (c *cleaning) cleanCode(ctx context.Context, before time.Time) error {
	if latest := flow.Now().Add(-pinGrace); before.After(latest) {
		before = latest
	}
	used, err := c.cleanVersions(ctx, before)
	if err != nil || c.DAGs != nil {
		return err
	}
	removed, err := c.cleanDeploys(ctx, before, used)
	if err != nil || len(removed) == 0 {
		return err
	}
	return c.cleanFiles(ctx, removed)
}

// cleanVersions gives the deploys of the old versions that stay.
func (c *cleaning) cleanVersions(ctx context.Context, before time.Time) (map[int64]bool, error) {
	used, latest := map[int64]bool{}, map[int64]aged{}
	err := c.eachOlder(ctx, before, "SELECT id, dag_id, deploy_id, created_at FROM dag_versions WHERE id > ? ORDER BY id LIMIT ?", func(rows []aged) error {
		for _, successor := range rows {
			version, replaced := latest[successor.DAGID]
			latest[successor.DAGID] = successor
			if !replaced {
				continue
			}
			pinned, err := c.hasRuns(c.read(ctx), "version_id", version.ID)
			if pinned || !c.covers(version.DAGID) {
				used[version.DeployID] = true
			} else if err == nil { // one at a time, as a version may have many tasks
				err = c.removeRows(ctx, &c.done.Versions, []int64{version.ID}, "DELETE FROM version_tasks WHERE version_id IN ?", "DELETE FROM dag_versions WHERE id IN ?")
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	for _, version := range latest {
		used[version.DeployID] = true
	}
	return used, err
}

func (c *cleaning) cleanDeploys(ctx context.Context, before time.Time, used map[int64]bool) (map[int64]bool, error) {
	inUse, err := c.deploysInUse(c.read(ctx))
	if err != nil {
		return nil, err
	}
	removed, replaced := map[int64]bool{}, int64(0)
	err = c.eachOlder(ctx, before, "SELECT id, created_at FROM deploys WHERE id > ? ORDER BY id LIMIT ?", func(rows []aged) error {
		for _, successor := range rows {
			id := replaced
			replaced = successor.ID
			if id == 0 || used[id] || slices.Contains(inUse, id) {
				continue
			}
			needed, err := c.hasRuns(c.read(ctx), "deploy_id", id)
			if err == nil && !needed && !c.DryRun {
				err = c.remove(ctx, func(tx *gorm.DB) (err error) { needed, err = c.removeDeploy(tx, id); return err })
			}
			if err != nil {
				return err
			} else if !needed {
				removed[id] = true
				c.done.Deploys++
			}
		}
		return nil
	})
	return removed, err
}

// removeDeploy looks again under the lock that a rollback takes. Nothing else can come to need a replaced deploy.
func (c *cleaning) removeDeploy(tx *gorm.DB, id int64) (needed bool, err error) {
	if _, err := selectAll[int64](tx, "SELECT id FROM deploys WHERE id = ?"+c.forUpdate(), id); err != nil {
		return false, err
	}
	if rollback, err := currentRollback(tx); err != nil || rollback != nil && rollback.DeployID == id {
		return true, err
	}
	return false, tx.Exec("DELETE FROM deploys WHERE id = ?", id).Error
}

// deploysInUse gives those that something other than a run or a version needs.
func (c *cleaning) deploysInUse(db *gorm.DB) ([]int64, error) {
	ids, err := selectAll[int64](db, `SELECT held_deploy_id FROM dags UNION SELECT deploy_id FROM problems UNION SELECT deploy_id FROM rollbacks
		UNION SELECT deploy_id FROM attempts WHERE state IN ('preparing', 'waiting', 'queued', 'claimed', 'running', 'ended')`)
	if err != nil {
		return nil, err
	}
	if previous, err := previousDeploy(db); err == nil {
		ids = append(ids, previous.ID) // so that one can always roll back
	} else if !errors.Is(err, flow.ErrNotFound) {
		return nil, err
	}
	// A callback keeps its code when a rerun moves its run to the latest.
	callbacks, err := selectAll[Effect](db, "SELECT o.content FROM outbox o"+c.thenJoin()+"runs r ON r.id = o.subject_id WHERE o.kind = ? AND r.revision > 0", EffectCallback)
	for _, effect := range callbacks {
		var callback flow.Admission
		if c.unseal(effect.Content, &callback) == nil {
			ids = append(ids, callback.Attempt.DeployID)
		}
	}
	return ids, err
}

func fileHashes(manifest dagfolder.Manifest) []string {
	return collect(manifest, func(entry dagfolder.Entry) string { return entry.Hash })
}

// holdFiles keeps cleanFiles from files that a transaction is about to refer to, or fails if it was there first.
func (s *Store) holdFiles(tx *gorm.DB, hashes []string) error {
	hashes = slices.Compact(slices.Sorted(slices.Values(hashes)))
	held, err := selectIn[string](tx, "SELECT hash FROM blobs WHERE hash IN ?"+s.forUpdate(), hashes)
	if err == nil && len(held) < len(hashes) {
		return errors.New("retention has just removed a stored file, which has to be stored again")
	}
	return err
}

var errDeployed = errors.New("files have been deployed meanwhile")

// cleanFiles marks the files of the deploys that stay, and sweeps the rest.
func (c *cleaning) cleanFiles(ctx context.Context, removed map[int64]bool) error {
	marked, lastDeploy := map[string]bool{}, int64(0)
	mark := func(db *gorm.DB) ([]Deploy, error) {
		runtime, err := selectAll[string](db, "SELECT value FROM settings WHERE name = ?", runtimeSetting)
		if err != nil {
			return nil, err
		}
		for _, hash := range runtime {
			marked[hash] = true
		}
		return selectAll[Deploy](db, "SELECT id, manifest_hash FROM deploys WHERE id > ? ORDER BY id LIMIT ?", lastDeploy, c.Batch)
	}
	for after := ""; ; {
		deploys, err := mark(c.read(ctx))
		if err != nil {
			return err
		}
		for _, deploy := range deploys {
			lastDeploy = deploy.ID
			if !removed[deploy.ID] {
				if err := c.markFiles(ctx, deploy.ID, marked); err != nil {
					return err
				}
				marked[deploy.ManifestHash] = true
			}
		}
		if len(deploys) > 0 {
			continue
		}
		hashes, err := selectAll[string](c.read(ctx), "SELECT hash FROM blobs WHERE hash > ? ORDER BY hash LIMIT ?", after, c.Batch)
		if err != nil || len(hashes) == 0 {
			return err
		}
		isMarked := func(hash string) bool { return marked[hash] }
		unused := slices.DeleteFunc(slices.Clone(hashes), isMarked)
		if len(unused) > 0 && !c.DryRun {
			// The check comes last: a deploy that holds one of the files has committed by then, and a later one misses it.
			err = c.remove(ctx, func(tx *gorm.DB) error {
				if _, err := execIn(tx, "DELETE FROM blobs WHERE hash IN ?", unused); err != nil {
					return err
				}
				deploys, err := mark(tx)
				if err == nil && (len(deploys) > 0 || slices.ContainsFunc(unused, isMarked)) {
					return errDeployed
				}
				return err
			})
		}
		if err == nil {
			after = hashes[len(hashes)-1]
			c.done.Files = c.done.Files + len(unused)
		} else if !errors.Is(err, errDeployed) {
			return err
		}
	}
}

func (c *cleaning) markFiles(ctx context.Context, deployID int64, marked map[string]bool) error {
	manifest, err := c.Manifest(ctx, deployID)
	for _, entry := range manifest {
		marked[entry.Hash] = true
	}
	return err
}

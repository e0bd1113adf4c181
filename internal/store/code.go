package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
	"github.com/medusa-scheduler/medusa/internal/flow"
)

type blobRow struct {
	Hash    string
	Content []byte
}

// PutFiles stores the content of each entry that is not stored yet.
func (s *Store) PutFiles(ctx context.Context, entries []dagfolder.Entry, read func(dagfolder.Entry) ([]byte, error)) error {
	missing := make(map[string]dagfolder.Entry, len(entries))
	for _, entry := range entries {
		missing[entry.Hash] = entry
	}
	stored, err := selectIn[string](s.read(ctx), "SELECT hash FROM blobs WHERE hash IN ?", slices.Collect(maps.Keys(missing)))
	if err != nil {
		return err
	}
	for _, hash := range stored {
		delete(missing, hash)
	}
	const statementBytes = 1 << 20
	var rows []blobRow
	size := 0
	for hash, entry := range missing {
		content, err := read(entry)
		if err != nil {
			return err
		}
		packed := compress(content)
		size += len(packed)
		if size > statementBytes {
			if err := s.putBlobs(ctx, rows); err != nil {
				return err
			}
			rows, size = nil, len(packed)
		}
		rows = append(rows, blobRow{hash, packed})
	}
	return s.putBlobs(ctx, rows)
}

func (s *Store) putBlobs(ctx context.Context, rows []blobRow) error {
	if len(rows) == 0 {
		return nil
	}
	keep := clause.OnConflict{Columns: []clause.Column{{Name: "hash"}}, DoUpdates: clause.AssignmentColumns([]string{"hash"})}
	return s.write(ctx, func(tx *gorm.DB) error { return tx.Table("blobs").Clauses(keep).Create(rows).Error })
}

func (s *Store) putBlob(ctx context.Context, content []byte) (string, error) {
	sum := sha256.Sum256(content)
	entry := dagfolder.Entry{Hash: hex.EncodeToString(sum[:])}
	return entry.Hash, s.PutFiles(ctx, []dagfolder.Entry{entry}, func(dagfolder.Entry) ([]byte, error) { return content, nil })
}

// Blob gives stored content by its hash.
func (s *Store) Blob(ctx context.Context, hash string) ([]byte, error) {
	row, err := selectOne[blobRow](s.read(ctx), flow.NotFoundf("no stored file has the hash %s", hash), "SELECT * FROM blobs WHERE hash = ?", hash)
	if err != nil {
		return nil, err
	}
	return decompress(row.Content)
}

// Manifest lists the files of a deploy.
func (s *Store) Manifest(ctx context.Context, deployID int64) (dagfolder.Manifest, error) {
	deploy, err := s.Deploy(ctx, deployID)
	if err != nil {
		return nil, err
	}
	encoded, err := s.Blob(ctx, deploy.ManifestHash)
	if err != nil {
		return nil, err
	}
	return dagfolder.DecodeManifest(encoded)
}

const runtimeSetting = "python_runtime"

// PutRuntime stores the archive that a Python task's pod starts from, so that the web needs no Python.
func (t *Term) PutRuntime(ctx context.Context, archive []byte) error {
	hash, err := t.putBlob(ctx, archive)
	if err != nil {
		return err
	}
	return t.lead(ctx, func(tx *gorm.DB) error {
		if err := t.holdFiles(tx, []string{hash}); err != nil {
			return err
		}
		return tx.Exec("REPLACE INTO settings (name, value) VALUES (?, ?)", runtimeSetting, hash).Error
	})
}

// Runtime gives what PutRuntime stored.
func (s *Store) Runtime(ctx context.Context) ([]byte, error) {
	hash, err := selectOne[string](s.read(ctx), errors.New("no scheduler has stored the Python runtime yet"),
		"SELECT value FROM settings WHERE name = ?", runtimeSetting)
	if err != nil {
		return nil, err
	}
	return s.Blob(ctx, *hash)
}

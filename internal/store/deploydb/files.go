package deploydb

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
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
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
	stored, err := sqldb.SelectIn[string](s.db.Read(ctx), "SELECT hash FROM blobs WHERE hash IN ?", slices.Collect(maps.Keys(missing)))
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
		packed := sqldb.Compress(content)
		size += len(packed)
		if size > statementBytes {
			if err := s.putBlobs(ctx, rows); err != nil {
				return err
			}
			rows = nil
			size = len(packed)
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
	return s.db.Write(ctx, func(tx *gorm.DB) error { return tx.Table("blobs").Clauses(keep).Create(rows).Error })
}

// PutBlob stores some content, and gives its hash.
func (s *Store) PutBlob(ctx context.Context, content []byte) (string, error) {
	sum := sha256.Sum256(content)
	entry := dagfolder.Entry{Hash: hex.EncodeToString(sum[:])}
	return entry.Hash, s.PutFiles(ctx, []dagfolder.Entry{entry}, func(dagfolder.Entry) ([]byte, error) { return content, nil })
}

// Blob gives stored content by its hash.
func (s *Store) Blob(ctx context.Context, hash string) ([]byte, error) {
	row, err := sqldb.SelectOne[blobRow](s.db.Read(ctx), flow.NotFoundf("no stored file has the hash %s", hash),
		"SELECT * FROM blobs WHERE hash = ?", hash)
	if err != nil {
		return nil, err
	}
	return sqldb.Decompress(row.Content)
}

// Manifest lists the files of a deploy.
func (s *Store) Manifest(ctx context.Context, deployID int64) (dagfolder.Manifest, error) {
	deploy, err := s.Get(ctx, deployID)
	if err != nil {
		return nil, err
	}
	encoded, err := s.Blob(ctx, deploy.ManifestHash)
	if err != nil {
		return nil, err
	}
	return dagfolder.DecodeManifest(encoded)
}

// VersionSource gives the file that defined a version. It gives nil if that file is not stored, as when it is inside a zip.
func (s *Store) VersionSource(ctx context.Context, version *flow.Version) ([]byte, error) {
	deployID, err := s.OfVersion(ctx, version.ID)
	if err != nil {
		return nil, err
	}
	manifest, err := s.Manifest(ctx, deployID)
	at := slices.IndexFunc(manifest, func(entry dagfolder.Entry) bool { return entry.Path == version.DAG.File })
	if at < 0 {
		return nil, err
	}
	return s.Blob(ctx, manifest[at].Hash)
}

// RuntimeSetting names the setting that holds the hash of the Python runtime for pods.
const RuntimeSetting = "python_runtime"

// Runtime gives what Term.PutRuntime stored.
func (s *Store) Runtime(ctx context.Context) ([]byte, error) {
	hash, err := sqldb.SelectOne[string](s.db.Read(ctx), errors.New("no scheduler has stored the Python runtime yet"),
		"SELECT value FROM settings WHERE name = ?", RuntimeSetting)
	if err != nil {
		return nil, err
	}
	return s.Blob(ctx, *hash)
}

// LockFiles keeps retention from removing files that a transaction is about to refer to. It fails if one is gone already.
func LockFiles(tx *gorm.DB, hashes []string) error {
	hashes = sqldb.Distinct(hashes)
	locked, err := sqldb.SelectIn[string](tx, "SELECT hash FROM blobs WHERE hash IN ?"+dialect.Of(tx).ForUpdate(), hashes)
	if err == nil && len(locked) < len(hashes) {
		return errors.New("retention has just removed a stored file, which has to be stored again")
	}
	return err
}

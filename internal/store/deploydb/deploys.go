// Package deploydb stores each content that the DAG folder has had, with its files, its problems and any rollback.
package deploydb

import (
	"context"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/dagdb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
)

// Store is this package's part of one database.
type Store struct {
	db *sqldb.DB
}

// New makes a Store.
func New(db *sqldb.DB) *Store {
	return &Store{db: db}
}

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

// Get gives one deploy.
func (s *Store) Get(ctx context.Context, id int64) (*Deploy, error) {
	return findDeploy(s.db.Read(ctx), id)
}

func findDeploy(db *gorm.DB, id int64) (*Deploy, error) {
	return sqldb.SelectOne[Deploy](db, flow.NotFoundf("there is no deploy %d", id), "SELECT * FROM deploys WHERE id = ?", id)
}

// Live gives the latest deploy, or nil.
func (s *Store) Live(ctx context.Context) (*Deploy, error) { return ReadLive(s.db.Read(ctx)) }

// ReadLive is Live within a transaction.
func ReadLive(db *gorm.DB) (*Deploy, error) {
	return sqldb.SelectOne[Deploy](db, nil, "SELECT * FROM deploys ORDER BY id DESC LIMIT 1")
}

// List gives a page of deploys, the latest first, and how many there are.
func (s *Store) List(ctx context.Context, page paging.Page) ([]Deploy, int, error) {
	deploys, err := sqldb.SelectAll[Deploy](s.db.Read(ctx), "SELECT * FROM deploys ORDER BY id DESC LIMIT ? OFFSET ?", page.Limit,
		page.Offset)
	if err != nil {
		return nil, 0, err
	}
	total, err := sqldb.SelectValue[int](s.db.Read(ctx), "SELECT COUNT(*) FROM deploys")
	return deploys, total, err
}

// Before gives the deploy that another replaced, or nil.
func (s *Store) Before(ctx context.Context, id int64) (*Deploy, error) {
	return sqldb.SelectOne[Deploy](s.db.Read(ctx), nil, "SELECT * FROM deploys WHERE id < ? ORDER BY id DESC LIMIT 1", id)
}

// OfVersion gives the deploy that holds a version's code. That is the DAG's current deploy while the version is live,
// and otherwise the deploy that brought the version.
func (s *Store) OfVersion(ctx context.Context, versionID int64) (int64, error) {
	type origin struct{ DAGID, DeployID int64 }
	version, err := sqldb.SelectOne[origin](s.db.Read(ctx), flow.NotFoundf("there is no version number %d", versionID),
		"SELECT dag_id, deploy_id FROM dag_versions WHERE id = ?", versionID)
	if err != nil {
		return 0, err
	}
	pin, err := dagdb.CurrentPin(s.db.Read(ctx), version.DAGID)
	if err != nil || pin.VersionID != versionID {
		return version.DeployID, err
	}
	return pin.DeployID, nil
}

// WholeFolder is the file of the Problem that says why the DAG folder is refused.
const WholeFolder = "."

// Problem is a stored error or warning.
type Problem struct {
	ID int64
	flow.Problem
	IsError  bool
	DeployID int64
	// CommitHash is the commit of the deploy in which the problem was found.
	CommitHash string `gorm:"->"`
	CreatedAt  time.Time
}

// Problems gives the DAG folder's current errors and warnings, by file.
func (s *Store) Problems(ctx context.Context) ([]Problem, error) {
	condition, args := s.db.Caller(ctx).Condition("id")
	if !s.db.Caller(ctx).Acts.All { // A file that has never loaded has no team.
		condition = "p.file IN (SELECT file FROM dags WHERE " + condition + ")"
	}
	return sqldb.SelectAll[Problem](s.db.Read(ctx),
		"SELECT p.*, COALESCE(d.commit_hash, '') AS commit_hash FROM problems p LEFT JOIN deploys d ON d.id = p.deploy_id WHERE "+
			condition+" ORDER BY p.file, p.line, p.id", args...)
}

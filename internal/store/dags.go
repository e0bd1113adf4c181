package store

import (
	"context"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// DAG is a DAG's row: its state, and as much of its live definition as a list shows.
type DAG struct {
	ID          int64
	Name        string
	DisplayName string
	File        string
	VersionID   int64
	// LastGoodDeployID keeps the DAG on its last good code. It is 0 while the DAG follows the live deploy.
	LastGoodDeployID int64 `gorm:"column:held_deploy_id"`
	Paused           bool
	// Removed is set when no file defines the DAG any more. The column has Airflow's name for that.
	Removed        bool `gorm:"column:stale"`
	AirflowVersion int
	Description    *string
	Owners         []string `gorm:"serializer:json"`
	// Schedule is the timetable's summary.
	Schedule       string
	Timezone       string
	MaxActiveRuns  int
	MaxActiveTasks int
	LoadedAt       time.Time

	LastIntervalStart *time.Time
	LastIntervalEnd   *time.Time
	NextIntervalStart *time.Time
	NextIntervalEnd   *time.Time
	NextRunAfter      *time.Time
	NextVersionID     int64
	Wait              reasons.Reason `gorm:"embedded;embeddedPrefix:wait_"`
}

// TableName tells gorm the table.
func (DAG) TableName() string { return "dags" }

func (d *DAG) cursor() flow.Cursor {
	cursor := flow.Cursor{NextVersionID: d.NextVersionID, Wait: d.Wait}
	if d.LastIntervalStart != nil {
		cursor.Last = &timetable.Interval{Start: *d.LastIntervalStart, End: *d.LastIntervalEnd}
	}
	if d.NextRunAfter != nil {
		cursor.Next = &timetable.Period{
			Interval: timetable.Interval{Start: *d.NextIntervalStart, End: *d.NextIntervalEnd}, RunAfter: *d.NextRunAfter,
		}
	}
	return cursor
}

// DAG finds a DAG by its id, also one that no file defines any more.
func (s *Store) DAG(ctx context.Context, name string) (*DAG, error) {
	return findDAG(s.read(ctx), name)
}

func findDAG(db *gorm.DB, name string) (*DAG, error) {
	dag, err := selectOne[DAG](db, noDAG(name), "SELECT * FROM dags WHERE name = ?", name)
	if err == nil {
		err = checkPurview(db.Statement.Context, dag)
	}
	if err != nil {
		return nil, err
	}
	return dag, nil
}

// LiveDAGs gives every DAG that a file defines.
func (s *Store) LiveDAGs(ctx context.Context) ([]DAG, error) {
	condition, args := inPurview(ctx, "id")
	return selectAll[DAG](s.read(ctx), "SELECT * FROM dags WHERE NOT stale AND "+condition, args...)
}

// SetPaused pauses a DAG, which then starts no run and no task, or lets it go on.
func (s *Store) SetPaused(ctx context.Context, name string, paused bool) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		dag, err := findDAG(tx, name)
		if err != nil {
			return err
		}
		if err := tx.Exec("UPDATE dags SET paused = ? WHERE id = ?", paused, dag.ID).Error; err != nil {
			return err
		}
		return announce(tx, ChangedDAG, dag.ID)
	})
}

// pin is the code that a new run of a DAG gets.
type pin struct {
	VersionID, DeployID int64
}

// currentPin reads both ids in one statement, so that they belong together.
func currentPin(tx *gorm.DB, dagID int64) (*pin, error) {
	return selectOne[pin](tx, flow.NotFoundf("there is no DAG number %d", dagID), `SELECT version_id,
		CASE held_deploy_id WHEN 0 THEN (SELECT MAX(id) FROM deploys) ELSE held_deploy_id END AS deploy_id
		FROM dags WHERE id = ?`, dagID)
}

// DeployOf gives the code for a version: its DAG's current code while it is live, and else what it came with.
func (s *Store) DeployOf(ctx context.Context, versionID int64) (int64, error) {
	version, err := selectOne[dagVersion](s.read(ctx), flow.NotFoundf("there is no version number %d", versionID),
		"SELECT dag_id, deploy_id FROM dag_versions WHERE id = ?", versionID)
	if err != nil {
		return 0, err
	}
	pin, err := currentPin(s.read(ctx), version.DAGID)
	if err != nil || pin.VersionID != versionID {
		return version.DeployID, err
	}
	return pin.DeployID, nil
}

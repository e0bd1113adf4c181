package store

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// FileResult is what one file of the DAG folder gives now. A file that is gone gives nothing.
type FileResult struct {
	File string
	// Error leaves the file's DAGs as they are.
	Error    *flow.Problem
	Warnings []flow.Problem
	// Versions are compiled.
	Versions []*flow.Version
}

// Problem is a stored error or warning.
type Problem struct {
	ID int64
	flow.Problem
	IsError  bool
	DeployID int64
	// CommitHash is that of the deploy in which it was found.
	CommitHash string `gorm:"->"`
	CreatedAt  time.Time
}

// Problems gives the DAG folder's current errors and warnings, by file.
func (s *Store) Problems(ctx context.Context) ([]Problem, error) {
	condition, args := inPurview(ctx, "id")
	if args != nil { // a file that has never loaded has no team
		condition = "p.file IN (SELECT file FROM dags WHERE " + condition + ")"
	}
	return selectAll[Problem](s.read(ctx), "SELECT p.*, COALESCE(d.commit_hash, '') AS commit_hash FROM problems p LEFT JOIN deploys d ON d.id = p.deploy_id WHERE "+
		condition+" ORDER BY p.file, p.line, p.id", args...)
}

// PublishFiles makes the files' results live. pauseNew applies to a new DAG that leaves it to the site.
// It then replaces each of their Versions with the stored one, so that the caller and the planner hold one copy.
func (t *Term) PublishFiles(ctx context.Context, deployID int64, results []FileResult, pauseNew bool) error {
	var p publication
	err := t.lead(ctx, func(tx *gorm.DB) error {
		p = publication{Store: t.Store, tx: tx, deployID: deployID, pauseNew: pauseNew, now: flow.Now(), stored: map[*flow.Version]*flow.Version{}}
		if err := p.replaceProblems(results); err != nil {
			return err
		}
		var sound []string
		var versions []*flow.Version
		for _, result := range results {
			if result.Error == nil {
				sound = append(sound, result.File)
				versions = append(versions, result.Versions...)
			}
		}
		if err := p.putDAGs(versions); err != nil {
			return err
		}
		return p.retire(sound, versions)
	})
	for _, result := range results {
		for i, version := range result.Versions {
			if stored := p.stored[version]; stored != nil && err == nil {
				result.Versions[i] = t.versions.share(stored)
			}
		}
	}
	return err
}

type publication struct {
	*Store
	tx       *gorm.DB
	deployID int64
	pauseNew bool
	now      time.Time
	stored   map[*flow.Version]*flow.Version
}

func (p *publication) replaceProblems(results []FileResult) error {
	var files []string
	var rows []Problem
	add := func(problem flow.Problem, isError bool) {
		problem.Message = fit(problem.Message)
		problem.Traceback = strings.ToValidUTF8(problem.Traceback, "\uFFFD")
		rows = append(rows, Problem{Problem: problem, IsError: isError, DeployID: p.deployID, CreatedAt: p.now})
	}
	for _, result := range results {
		files = append(files, result.File)
		if result.Error != nil {
			add(*result.Error, true)
		}
		for _, warning := range result.Warnings {
			add(warning, false)
		}
	}
	if _, err := execIn(p.tx, "DELETE FROM problems WHERE file IN ?", files); err != nil || len(rows) == 0 {
		return err
	}
	return p.tx.Create(rows).Error
}

// retire marks as stale the DAGs that these files used to define.
func (p *publication) retire(files []string, current []*flow.Version) error {
	defined := map[string]bool{}
	for _, version := range current {
		defined[version.DAG.ID] = true
	}
	dags, err := selectIn[DAG](p.tx, "SELECT id, name FROM dags WHERE NOT stale AND file IN ?", files)
	if err != nil {
		return err
	}
	for _, dag := range dags {
		if defined[dag.Name] {
			continue
		}
		if err := p.tx.Exec("UPDATE dags SET stale = ? WHERE id = ?", true, dag.ID).Error; err != nil {
			return err
		}
		if err := announce(p.tx, ChangedDAG, dag.ID); err != nil {
			return err
		}
	}
	return nil
}

// putDAGs reads what is stored in two statements, and writes nothing for a DAG that has not changed.
func (p *publication) putDAGs(versions []*flow.Version) error {
	dags, err := selectIn[DAG](p.tx, "SELECT * FROM dags WHERE name IN ?", collect(versions, func(v *flow.Version) string { return v.DAG.ID }))
	if err != nil {
		return err
	}
	live, err := p.readableVersions(p.tx, collect(dags, func(dag DAG) int64 { return dag.VersionID }))
	if err != nil {
		return err
	}
	byName := map[string]*DAG{}
	for i := range dags {
		byName[dags[i].Name] = &dags[i]
	}
	var released, changed []int64
	for _, version := range versions {
		dag := byName[version.DAG.ID]
		if dag == nil {
			dag = &DAG{Name: version.DAG.ID, Paused: *cmp.Or(version.DAG.PausedAtCreation, &p.pauseNew), Owners: []string{}, LoadedAt: p.now}
			if err := p.tx.Create(dag).Error; err != nil {
				return err
			}
		}
		p.stored[version] = live[dag.VersionID]
		same := p.stored[version] != nil && p.stored[version].Same(version)
		if !same {
			if err := p.addVersion(dag, version); err != nil {
				return err
			}
		}
		if !same || dag.Removed {
			changed = append(changed, dag.ID)
		}
		if !same || dag.Removed || dag.LastGoodDeployID != 0 {
			released = append(released, dag.ID)
		}
	}
	if _, err := execIn(p.tx, "UPDATE dags SET held_deploy_id = 0, stale = ?, loaded_at = ? WHERE id IN ?", released, false, p.now); err != nil {
		return err
	}
	return announce(p.tx, ChangedDAG, changed...)
}

func (p *publication) addVersion(dag *DAG, version *flow.Version) error {
	content, err := p.seal(version)
	if err != nil {
		return err
	}
	row := dagVersion{DAGID: dag.ID, Number: 1, DeployID: p.deployID, Content: content, CreatedAt: p.now}
	if dag.VersionID != 0 {
		if err := p.tx.Raw("SELECT COALESCE(MAX(number), 0) + 1 FROM dag_versions WHERE dag_id = ?", dag.ID).Scan(&row.Number).Error; err != nil {
			return err
		}
	}
	if err := p.tx.Create(&row).Error; err != nil {
		return err
	}
	stored := *version
	stored.ID = row.ID
	stored.Number = row.Number
	p.stored[version] = &stored
	definition := version.DAG
	owners := "[]"
	if list := jsonList(definition.Owners()); list != nil {
		owners = *list
	}
	err = p.tx.Exec(`UPDATE dags SET version_id = ?, display_name = ?, file = ?, airflow_version = ?, description = ?,
		owners = ?, schedule = ?, timezone = ?, max_active_runs = ?, max_active_tasks = ? WHERE id = ?`,
		row.ID, fit(definition.DisplayName), definition.File, definition.AirflowVersion, definition.Description,
		owners, fit(version.ScheduleSummary()), definition.Zone(), definition.MaxActiveRuns, definition.MaxActiveTasks, dag.ID).Error
	if err != nil {
		return err
	}
	if err := replaceAssetNeeds(p.tx, dag.ID, definition.Assets); err != nil {
		return err
	}
	if err := indexVersion(p.tx, dag.ID, row.ID, version); err != nil {
		return err
	}
	if err := replaceTeams(p.tx, dag.ID, definition.Owners()); err != nil {
		return err
	}
	return p.replaceTags(dag.ID, definition.Tags)
}

func (p *publication) replaceTags(dagID int64, tags []string) error {
	if err := p.tx.Exec("DELETE FROM dag_tags WHERE dag_id = ?", dagID).Error; err != nil {
		return err
	}
	for _, tag := range slices.Compact(slices.Sorted(slices.Values(tags))) {
		// MySQL takes two tags that differ only in trailing spaces for one.
		if err := p.tx.Exec("REPLACE INTO dag_tags (dag_id, name) VALUES (?, ?)", dagID, tag).Error; err != nil {
			return err
		}
	}
	return nil
}

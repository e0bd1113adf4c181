package store

import (
	"context"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/roles"
)

type bounds struct {
	role       roles.Role
	acts, sees roles.Purview
}

type boundsKey struct{}

// Within keeps all that is done with the context to the DAGs in which the grants give a role. Lists leave the
// others out, and a lookup refuses them: as not there, unless the grants let one see them.
func Within(ctx context.Context, grants roles.Grants, role roles.Role) context.Context {
	return context.WithValue(ctx, boundsKey{}, bounds{role, grants.Purview(role), grants.Purview(roles.Viewer)})
}

func boundsOf(ctx context.Context) bounds {
	if b, ok := ctx.Value(boundsKey{}).(bounds); ok {
		return b
	}
	return bounds{acts: roles.Purview{All: true}}
}

// seeing widens a context to all that its grants let one see.
func seeing(ctx context.Context) context.Context {
	if b, ok := ctx.Value(boundsKey{}).(bounds); ok {
		return context.WithValue(ctx, boundsKey{}, bounds{roles.Viewer, b.sees, b.sees})
	}
	return ctx
}

// PurviewOf gives the DAGs that a context may reach.
func PurviewOf(ctx context.Context) roles.Purview { return boundsOf(ctx).acts }

// inPurview gives a condition on a column that holds a DAG's number.
func inPurview(ctx context.Context, column string) (condition string, args []any) {
	if purview := PurviewOf(ctx); !purview.All {
		return column + " IN (SELECT dag_id FROM dag_teams WHERE team IN ?)", []any{purview.Teams}
	}
	return "TRUE", nil
}

func (l *listing) inPurview(ctx context.Context, column string) {
	if condition, args := inPurview(ctx, column); args != nil {
		l.where(condition, args...)
	}
}

func noDAG(name string) error { return flow.NotFoundf("there is no DAG %q", name) }

func checkPurview(ctx context.Context, dag *DAG) error {
	switch b := boundsOf(ctx); {
	case b.acts.Covers(dag.Owners):
		return nil
	case b.sees.Covers(dag.Owners):
		return flow.Forbiddenf("that needs the role %s in DAG %q; ask an admin for it", b.role, dag.Name)
	default:
		return noDAG(dag.Name)
	}
}

// reaches reports whether a transaction may change a DAG that it has come to by way of another.
func reaches(tx *gorm.DB, dagID int64) (bool, error) {
	condition, args := inPurview(tx.Statement.Context, "id")
	if args == nil {
		return true, nil
	}
	found, err := selectOne[int64](tx, nil, "SELECT id FROM dags WHERE "+condition+" AND id = ?", append(args, dagID)...)
	return found != nil, err
}

func replaceTeams(tx *gorm.DB, dagID int64, owners []string) error {
	err := tx.Exec("DELETE FROM dag_teams WHERE dag_id = ?", dagID).Error
	for _, team := range roles.TeamsOf(owners) {
		if err == nil {
			err = tx.Exec("INSERT INTO dag_teams (team, dag_id) VALUES (?, ?)", team, dagID).Error
		}
	}
	return err
}

// NamedDAG is a DAG's id with its owners.
type NamedDAG struct {
	Name   string
	Owners []string `gorm:"serializer:json"`
}

// DAGsOf names some DAGs, and those of some runs, whoever asks.
func (s *Store) DAGsOf(ctx context.Context, dagIDs, runIDs []int64) ([]NamedDAG, error) {
	ofRuns, err := selectIn[int64](s.read(ctx), "SELECT DISTINCT dag_id FROM runs WHERE id IN ?", runIDs)
	if err != nil {
		return nil, err
	}
	return selectIn[NamedDAG](s.read(ctx), "SELECT name, owners FROM dags WHERE id IN ?", append(ofRuns, dagIDs...))
}

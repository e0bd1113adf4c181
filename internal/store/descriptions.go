package store

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// assignments are the columns that one UPDATE of an attempt sets.
type assignments struct {
	columns []string
	values  []any
}

func (a *assignments) set(column string, value any) {
	a.columns = append(a.columns, column+" = ?")
	a.values = append(a.values, value)
}

// apply updates an attempt, provided that a further condition holds.
func (a *assignments) apply(tx *gorm.DB, attemptID int64, condition string) error {
	if len(a.columns) == 0 {
		return nil
	}
	statement := "UPDATE attempts SET " + strings.Join(a.columns, ", ") + " WHERE id = ? AND " + condition
	return tx.Exec(statement, append(slices.Clip(a.values), attemptID)...).Error
}

// describing gives the assignments that store the given parts of a description, which must be presentable already.
func (s *Store) describing(description flow.Description) (*assignments, error) {
	update := &assignments{}
	if description.Runtime != (flow.Runtime{}) {
		text, err := json.Marshal(description.Runtime)
		if err != nil {
			return nil, err
		}
		update.set("runtime", string(text))
	}
	if description.Fields != nil {
		sealed, err := s.seal(description.Fields)
		if err != nil {
			return nil, err
		}
		update.set("rendered_fields", sealed)
	}
	if description.Links != nil {
		sealed, err := s.seal(description.Links)
		if err != nil {
			return nil, err
		}
		update.set("links", sealed)
	}
	return update, nil
}

// DescribeAttempt stores the parts of a description that are given. The caller has made it presentable.
func (s *Store) DescribeAttempt(ctx context.Context, attemptID int64, description flow.Description) error {
	return s.whileOpen(ctx, attemptID, func(tx *gorm.DB) error { return s.describe(tx, attemptID, description) })
}

func (s *Store) describe(tx *gorm.DB, attemptID int64, description flow.Description) error {
	update, err := s.describing(description)
	if err != nil {
		return err
	}
	return update.apply(tx, attemptID, "TRUE")
}

// ExtraLinks gives the links of an instance's current attempt, with those that its definition has. A URL that is
// not safe to show as a link is empty.
func (s *Store) ExtraLinks(ctx context.Context, instance *ListedInstance) (map[string]string, error) {
	links := map[string]string{}
	if instance.Task != nil {
		maps.Copy(links, instance.Task.ExtraLinks())
	}
	row, err := selectOne[sealedRow](s.read(ctx), nil, "SELECT links AS value FROM attempts WHERE id = ? AND links IS NOT NULL", instance.AttemptID)
	if row != nil {
		err = s.unseal(row.Value, &links)
	}
	for name, link := range links {
		if !flow.SafeLink(link) {
			links[name] = ""
		}
	}
	return links, err
}

// RenderedFields gives the presentable template fields of each instance's current attempt, by the attempt's id.
func (s *Store) RenderedFields(ctx context.Context, instances []ListedInstance, mask flow.Masker) (map[int64]map[string]json.RawMessage, error) {
	type fieldsRow struct {
		ID                   int64
		RenderedFields, Spec []byte
	}
	byAttempt := map[int64]*ListedInstance{}
	var attemptIDs []int64
	for i := range instances {
		if instance := &instances[i]; instance.Attempt != nil {
			byAttempt[instance.AttemptID] = instance
			attemptIDs = append(attemptIDs, instance.AttemptID)
		}
	}
	rows, err := selectIn[fieldsRow](s.read(ctx),
		"SELECT id, rendered_fields, CASE WHEN rendered_fields IS NULL THEN spec END AS spec FROM attempts WHERE id IN ?", attemptIDs)
	if err != nil {
		return nil, err
	}
	// One attempt that cannot be read must not hide the others, so it just has no fields.
	all := map[int64]map[string]json.RawMessage{}
	specs := map[int64]*flow.Spec{}
	var versionIDs []int64
	for _, row := range rows {
		if row.RenderedFields != nil {
			var fields map[string]json.RawMessage
			_ = s.unseal(row.RenderedFields, &fields)
			all[row.ID] = fields
			continue
		}
		spec, err := s.openSpec(row.ID, row.Spec)
		if err != nil {
			continue
		}
		specs[row.ID] = spec
		if spec.FieldsVersionID != 0 {
			versionIDs = append(versionIDs, spec.FieldsVersionID)
		}
	}
	versions, err := s.readableVersions(s.read(ctx), versionIDs)
	for id, spec := range specs {
		described := flow.Description{Fields: spec.Fields(versions[spec.FieldsVersionID], &byAttempt[id].Run.Run)}
		all[id] = described.Presentable(mask, spec.Secrets).Fields
	}
	return all, err
}

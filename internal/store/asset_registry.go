package store

import (
	"cmp"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// AssetRow numbers an asset that a definition or an event has named. Its URI tells it from the others.
type AssetRow struct {
	ID                int64
	AssetKey, NameKey flow.AssetKey
	Name, URI         string
	CreatedAt         time.Time
}

// TableName tells gorm the table.
func (AssetRow) TableName() string { return "assets" }

// AssetAlias numbers an alias.
type AssetAlias struct {
	ID       int64
	AssetKey flow.AssetKey
	Name     string
}

// TableName tells gorm the table.
func (AssetAlias) TableName() string { return "asset_aliases" }

// registerAsset takes the URI for the name of an asset that only a schedule has named so far.
func registerAsset(tx *gorm.DB, asset flow.Asset) (flow.AssetKey, error) {
	name := cmp.Or(asset.Name, asset.URI)
	row := AssetRow{
		AssetKey: flow.AssetQuery{URI: asset.URI}.Key(), NameKey: flow.AssetQuery{Name: name}.Key(), Name: fit(name), URI: fit(asset.URI), CreatedAt: flow.Now(),
	}
	known, err := selectOne[AssetRow](tx, nil, "SELECT * FROM assets WHERE asset_key = ?", row.AssetKey)
	switch {
	case err != nil:
	case known == nil:
		err = tx.Create(&row).Error
	case asset.Name != "" && known.NameKey != row.NameKey:
		err = tx.Exec("UPDATE assets SET name = ?, name_key = ? WHERE id = ?", row.Name, row.NameKey, known.ID).Error
	}
	return row.AssetKey, err
}

func registerAlias(tx *gorm.DB, name string) (flow.AssetKey, error) {
	key := flow.AssetQuery{Alias: name}.Key()
	known, err := selectOne[int64](tx, nil, "SELECT id FROM asset_aliases WHERE asset_key = ?", key)
	if err == nil && known == nil {
		err = tx.Create(&AssetAlias{AssetKey: key, Name: fit(name)}).Error
	}
	return key, err
}

// registerUpdate is for an event, which can name an asset and aliases that no definition does.
func registerUpdate(tx *gorm.DB, update flow.AssetUpdate) (flow.AssetKey, error) {
	key, err := registerAsset(tx, update.Asset)
	for _, name := range update.Aliases {
		var alias flow.AssetKey
		if err == nil {
			alias, err = registerAlias(tx, name)
		}
		if err == nil {
			err = tx.Exec("REPLACE INTO asset_alias_links (asset_key, alias_key) VALUES (?, ?)", key, alias).Error
		}
	}
	return key, err
}

func registerCondition(tx *gorm.DB, condition *flow.AssetCondition) (err error) {
	switch {
	case condition == nil:
		return nil
	case condition.URI != "":
		_, err = registerAsset(tx, flow.Asset{URI: condition.URI})
	case condition.Alias != "":
		_, err = registerAlias(tx, condition.Alias)
	}
	for _, part := range slices.Concat(condition.All, condition.Any) {
		if err == nil {
			err = registerCondition(tx, &part)
		}
	}
	return err
}

func replaceOutlets(tx *gorm.DB, dagID int64, definition *flow.DAG) error {
	if err := tx.Exec("DELETE FROM asset_outlets WHERE dag_id = ?", dagID).Error; err != nil {
		return err
	}
	for _, task := range definition.Tasks {
		for _, outlet := range task.Outlets {
			key, err := registerAsset(tx, outlet)
			if err == nil {
				err = tx.Exec("REPLACE INTO asset_outlets (asset_key, dag_id, task_id) VALUES (?, ?, ?)", key, dagID, task.ID).Error
			}
			if err != nil {
				return err
			}
		}
	}
	return registerCondition(tx, definition.Assets)
}

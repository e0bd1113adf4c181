package store

import (
	"cmp"
	"strings"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// versionTask is what a list can be filtered by, of a definition that is otherwise sealed.
type versionTask struct {
	VersionID                            int64
	TaskID, Title, Operator, Pool, Queue string
	// InGroups has a comma on both sides of each group's id.
	InGroups string
}

// indexVersion stores what the lists need of a DAG's new live version.
func indexVersion(tx *gorm.DB, dagID, versionID int64, version *flow.Version) error {
	rows := collect(version.Graph.Nodes, func(node *flow.Node) versionTask {
		return versionTask{
			versionID, node.ID, fit(cmp.Or(node.DisplayName, node.ID)), fit(node.Operator), node.Pool, node.Queue, fit("," + strings.Join(node.Groups, ",") + ","),
		}
	})
	if err := inBatches(rows, func(batch []versionTask) error { return tx.Create(batch).Error }); err != nil {
		return err
	}
	return replaceOutlets(tx, dagID, version.DAG)
}

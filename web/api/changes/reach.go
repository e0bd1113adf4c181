package changes

import (
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
)

func reachOf(reach rest.Reach) edits.Reach {
	return edits.Reach{Past: reach.Past, Future: reach.Future}
}

package api

import (
	_ "embed"
	"encoding/json"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/medusa-scheduler/medusa/web/api/route"
)

//go:embed openapi.yaml
var openAPIText []byte

// openAPI gives the description as JSON, in which the YAML's anchors are written out.
var openAPI = sync.OnceValues(func() (json.RawMessage, error) {
	var document map[string]any
	if err := yaml.Unmarshal(openAPIText, &document); err != nil {
		return nil, err
	}
	delete(document, "x-parts")
	return json.Marshal(document)
})

func describe(*route.Call) (json.RawMessage, error) { return openAPI() }

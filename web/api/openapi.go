package api

import (
	_ "embed"
	"sync"

	"go.yaml.in/yaml/v3"
)

//go:embed openapi.yaml
var openAPIText []byte

var openAPI = sync.OnceValues(func() (document map[string]any, err error) {
	err = yaml.Unmarshal(openAPIText, &document)
	delete(document, "x-parts")
	return document, err
})

func describeAPI(*call) (any, error) { return openAPI() }

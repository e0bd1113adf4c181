package python

import (
	"maps"
	"slices"
)

// note is one thing that a child has read.
type note struct {
	Kind  string  `json:"kind"`
	Name  string  `json:"name"`
	Value *string `json:"value"`
}

// notes holds each note's value, by kind and name.
type notes map[string]map[string]*string

func (n *notes) add(read note) {
	if *n == nil {
		*n = notes{}
	}
	if (*n)[read.Kind] == nil {
		(*n)[read.Kind] = map[string]*string{}
	}
	(*n)[read.Kind][read.Name] = read.Value
}

func (n *notes) names(kind string) []string { return slices.Sorted(maps.Keys((*n)[kind])) }

func (n *notes) secrets() []string { return n.names("secret") }

func (n *notes) inputs() Inputs {
	return Inputs{
		Files:       n.names("file"),
		Folders:     n.names("folder"),
		Variables:   (*n)["variable"],
		Connections: n.names("connection"),
		Volatile:    len((*n)["volatile"]) > 0,
	}
}

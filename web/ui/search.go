package ui

import (
	"net/http"
	"slices"
	"strings"
)

const maxFound = 8

// found is a DAG, or with a TaskID one of its tasks.
type found struct {
	DAGID, TaskID string
	rank          int
}

// search answers Ctrl+K. Every word must be in the DAG's id or title, or in the task's id.
func (s *searchPages) search(r *http.Request) (*view, error) {
	definitions, err := s.store.Versions.Definitions(r.Context())
	if err != nil {
		return nil, err
	}
	words := strings.Fields(strings.ToLower(paramsOf(r).Get("q")))
	var dags, tasks []found
	for _, definition := range definitions {
		name := strings.ToLower(definition.DAG.ID + " " + definition.DAG.DisplayName)
		remaining := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return strings.Contains(name, word) })
		if len(remaining) == 0 {
			dags = keepBest(dags, found{DAGID: definition.DAG.ID, rank: rank(definition.DAG.ID, words)})
		}
		for _, node := range definition.Graph.Nodes {
			inTask := func(word string) bool { return containsFold(node.ID, word) }
			lacksAWord := slices.ContainsFunc(remaining, func(word string) bool { return !inTask(word) })
			if !lacksAWord && slices.ContainsFunc(words, inTask) {
				tasks = keepBest(tasks, found{DAGID: definition.DAG.ID, TaskID: node.ID, rank: rank(node.ID, words)})
			}
		}
	}
	return &view{template: "found", bare: true, Content: append(dags, tasks...)}, nil
}

// rank puts the shortest id first, since it is nearest to what was typed. With nothing typed, the order is kept.
func rank(id string, words []string) int {
	if len(words) == 0 {
		return 0
	}
	return len(id)
}

func keepBest(best []found, one found) []found {
	at, _ := slices.BinarySearchFunc(best, one.rank+1, func(f found, rank int) int { return f.rank - rank })
	return first(slices.Insert(best, at, one), maxFound)
}

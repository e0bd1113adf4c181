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
func (u *UI) search(r *http.Request) (*view, error) {
	definitions, err := u.Store.Versions.Definitions(r.Context())
	words := strings.Fields(strings.ToLower(askedOf(r).Get("q")))
	var dags, tasks []found
	for _, definition := range definitions {
		name := strings.ToLower(definition.DAG.ID + " " + definition.DAG.DisplayName)
		rest := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return strings.Contains(name, word) })
		if len(rest) == 0 {
			dags = keepBest(dags, found{definition.DAG.ID, "", rank(definition.DAG.ID, words)})
		}
		for _, node := range definition.Graph.Nodes {
			lacks := func(word string) bool { return !holds(node.ID, word) }
			if !slices.ContainsFunc(rest, lacks) && slices.ContainsFunc(words, func(word string) bool { return !lacks(word) }) {
				tasks = keepBest(tasks, found{definition.DAG.ID, node.ID, rank(node.ID, words)})
			}
		}
	}
	return &view{template: "found", bare: true, Content: append(dags, tasks...)}, err
}

// rank puts first the id that has least beside what was typed.
func rank(id string, words []string) int { return len(id) * min(len(words), 1) }

func keepBest(best []found, one found) []found {
	at, _ := slices.BinarySearchFunc(best, one.rank+1, func(f found, rank int) int { return f.rank - rank })
	return first(slices.Insert(best, at, one), maxFound)
}

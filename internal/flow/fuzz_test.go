package flow_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
)

func FuzzDefinition(f *testing.F) {
	plain := flowtest.DAG("d", "a > b,c > d").Daily(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC))
	plain.Task("a").Links = []flow.Link{{DAGID: "e", TaskID: "t", Match: flow.MatchWindow}}
	seed, _ := json.Marshal(plain.DAG)
	f.Add(seed)
	for _, fields := range []string{`"mapping":{"op":"zip","of":[{"op":"xcom","task_id":"a"}]}`, `"is_setup":true,"is_teardown":true`, `"condition":{},"group":"g"`} {
		rich := bytes.Replace(seed, []byte(`"task_id":"b"`), []byte(`"task_id":"b",`+fields), 1)
		f.Add(bytes.Replace(rich, []byte(`"tasks"`), []byte(`"assets":{},"groups":[{"group_id":"g","parent":"g","mapping":{}}],"tasks"`), 1))
		f.Add(rich)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		version := &flow.Version{DAG: &flow.DAG{}}
		if json.Unmarshal(text, version.DAG) != nil {
			return
		}
		if err := version.Compile(); err != nil {
			if !errors.Is(err, flow.ErrInvalid) {
				t.Fatalf("a definition was refused as if by a fault of ours: %v", err)
			}
			return
		}
		version.ScheduleSummary()
		version.Daily()
		stored, err := json.Marshal(version)
		var again flow.Version
		err = cmp.Or(err, json.Unmarshal(stored, &again))
		if err == nil {
			err = again.Compile()
		}
		if err != nil || !version.Same(&again) {
			t.Fatalf("a definition does not survive being stored: %v", err)
		}
	})
}

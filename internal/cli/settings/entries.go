package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
)

func poolFromFile(_ string, entry json.RawMessage) (remote.Object, error) {
	pool, _ := remote.Parse(entry)
	slots, err := strconv.Atoi(pool.Text("slots"))
	if err != nil {
		return nil, errors.New(`it must look like {"slots": 5, "description": ""}`)
	}
	pool["slots"] = json.Number(strconv.Itoa(slots))
	return pool, nil
}

func poolToFile(pool remote.Object) any {
	return remote.Object{"slots": pool["slots"], "description": pool.Text("description"), "include_deferred": false}
}

// described takes apart the object in which a file keeps a Variable that has a description.
func described(entry json.RawMessage) (value json.RawMessage, description string, ok bool) {
	var parts map[string]json.RawMessage
	_ = json.Unmarshal(entry, &parts) // anything else is a bare value
	_ = json.Unmarshal(parts["description"], &description)
	delete(parts, "description")
	return parts["value"], description, len(parts) == 1 && parts["value"] != nil
}

func variableFromFile(_ string, entry json.RawMessage) (remote.Object, error) {
	variable := remote.Object{}
	if value, description, ok := described(entry); ok {
		entry, variable["description"] = value, description
	}
	var text string
	if entry[0] != '"' || json.Unmarshal(entry, &text) != nil {
		text = encode(entry, "  ")
	}
	variable["value"] = text
	return variable, nil
}

func variableToFile(variable remote.Object) any {
	text := variable.Text("value")
	var value any = text
	// As in Airflow's files, JSON stands as itself, unless it would be read back as something else.
	if json.Valid([]byte(text)) && text == strings.TrimSpace(text) && text[0] != '"' {
		if _, _, ambiguous := described([]byte(text)); !ambiguous {
			value = json.RawMessage(text)
		}
	}
	if description := variable.Text("description"); description != "" {
		return remote.Object{"value": value, "description": description}
	}
	return value
}

func connectionFromFile(name string, entry json.RawMessage) (remote.Object, error) {
	var list []json.RawMessage
	if json.Unmarshal(entry, &list) == nil && len(list) == 1 {
		entry = list[0]
	}
	var text string
	if json.Unmarshal(entry, &text) == nil {
		text = strings.TrimSpace(text)
		if len(text) > 1 && strings.Contains(`"'`, text[:1]) && text[0] == text[len(text)-1] {
			text = text[1 : len(text)-1] // as in a .env file for a shell
		}
		entry = []byte(text) // which may be JSON
	}
	fields, isObject := remote.Parse(entry)
	switch id := fields.Text("conn_id"); {
	case !isObject && text == "":
		return nil, errors.New("it must be one URI, or an object of fields")
	case !isObject:
		fields = remote.Object{"uri": text}
	case id != "" && id != name:
		return nil, fmt.Errorf("its conn_id is %q", id)
	}
	return Connection(fields)
}

func connectionToFile(connection remote.Object) any {
	entry := remote.Object{}
	for _, field := range connectionFields {
		entry[field] = connection[field]
	}
	return entry
}

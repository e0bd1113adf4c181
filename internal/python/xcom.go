package python

import (
	"bytes"
	"encoding/json"
)

// xcomTag marks a value that JSON lacks, such as a tuple or a datetime; see lib/airflow/core/xcom.py.
const xcomTag = "__medusa__"

// PlainXCom gives a stored XCom as people should see it: a tuple or a set as an array, a datetime as text.
func PlainXCom(stored json.RawMessage) json.RawMessage {
	if !bytes.Contains(stored, []byte(xcomTag)) {
		return stored
	}
	decoder := json.NewDecoder(bytes.NewReader(stored))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return stored
	}
	plain, _ := json.Marshal(untag(value)) // What was decoded always encodes.
	return plain
}

func untag(value any) any {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = untag(item)
		}
	case map[string]any:
		if _, tagged := value[xcomTag]; tagged {
			return untag(value["value"])
		}
		for key, item := range value {
			value[key] = untag(item)
		}
	}
	return value
}

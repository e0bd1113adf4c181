package python

import (
	"bytes"
	"encoding/json"
	"math"
	"time"

	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// xcomTag marks a value that JSON lacks, such as a tuple or a datetime; see python/medusa_runtime/link/xcom.py.
const xcomTag = "__medusa__"

// The keys with which real Airflow wraps such a value.
const (
	airflowClass = "__classname__"
	airflowData  = "__data__"
)

// PlainXCom gives a stored XCom as people should see it: a tuple or a set as an array, a datetime as text.
func PlainXCom(stored json.RawMessage) json.RawMessage {
	if !bytes.Contains(stored, []byte(xcomTag)) && !bytes.Contains(stored, []byte(airflowClass)) {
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
		class, named := value[airflowClass].(string)
		if data, wrapped := value[airflowData]; named && wrapped {
			return plainAirflowValue(class, untag(data))
		}
		for key, item := range value {
			value[key] = untag(item)
		}
	}
	return value
}

// plainAirflowValue spells datetimes and decimals as the built-in runtime does. For any other class, the data is plain enough.
func plainAirflowValue(class string, data any) any {
	switch class {
	case "decimal.Decimal":
		if number, ok := data.(json.Number); ok {
			return number.String()
		}
	case "datetime.datetime", "pendulum.datetime.DateTime":
		parts, _ := data.(map[string]any)
		timestamp, _ := parts["timestamp"].(json.Number)
		if seconds, err := timestamp.Float64(); err == nil {
			return isoDatetime(seconds, parts["tz"])
		}
	}
	return data
}

// isoDatetime spells an instant as Python's isoformat does. Airflow does not store the zone in which it read a
// naive datetime, so that is taken to be UTC.
func isoDatetime(seconds float64, zone any) string {
	instant := time.UnixMicro(int64(math.Round(seconds * 1e6))).In(airflowZone(zone))
	layout := "2006-01-02T15:04:05"
	if instant.Nanosecond() != 0 {
		layout += ".000000"
	}
	if zone != nil {
		layout += "-07:00"
	}
	return instant.Format(layout)
}

// airflowZone reads a zone's name or its offset in seconds, which may be the first item of a list. It gives UTC
// for a zone that it does not know, which still shows the right instant.
func airflowZone(stored any) *time.Location {
	switch stored := stored.(type) {
	case []any:
		if len(stored) > 0 {
			return airflowZone(stored[0])
		}
	case json.Number:
		if offset, err := stored.Int64(); err == nil {
			return time.FixedZone("", int(offset))
		}
	case string:
		if zone, err := timetable.Location(stored); err == nil {
			return zone
		}
	}
	return time.UTC
}

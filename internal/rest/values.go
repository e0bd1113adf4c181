package rest

import (
	"time"

	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// BundleName is what Airflow calls the DAG folder.
const BundleName = "dags-folder"

// Null is a field of Airflow's that never has a value in Medusa.
type Null *struct{}

// Time is a time that is spelt as Airflow spells it: in UTC, with six decimals or none.
type Time struct{ time.Time }

// String gives the time as the API spells it.
func (t Time) String() string {
	if t.Nanosecond() == 0 {
		return t.UTC().Format(time.RFC3339)
	}
	return t.UTC().Format("2006-01-02T15:04:05.000000Z")
}

// MarshalJSON quotes what String gives.
func (t Time) MarshalJSON() ([]byte, error) { return []byte(`"` + t.String() + `"`), nil }

// Reason says why something waits, or why it ended without running.
type Reason struct {
	Code reasons.Code `json:"code"`
	Text string       `json:"text"`
}

// Refusal is the body of an error.
type Refusal struct {
	Detail string `json:"detail"`
}

// FieldRefusal is the body of a 422. As in Airflow, its detail is a list.
type FieldRefusal struct {
	Detail []FieldError `json:"detail"`
}

// FieldError says what is wrong with one part of a request.
type FieldError struct {
	// Location names the field, such as ["query", "limit"].
	Location []string `json:"loc"`
	Message  string   `json:"msg"`
	Type     string   `json:"type"`
}

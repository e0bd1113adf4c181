package flow

// MaxMapLength limits the instances of one task in one run.
const MaxMapLength = 100_000

// LengthOp says how a Length is worked out.
type LengthOp string

// The ways to work out a Length.
const (
	LengthLiteral LengthOp = "literal" // Count
	LengthXCom    LengthOp = "xcom"    // of the return_value of TaskID
	LengthProduct LengthOp = "product" // expand with several arguments
	LengthMin     LengthOp = "min"     // zip
	LengthMax     LengthOp = "max"     // zip with a fillvalue
	LengthSum     LengthOp = "sum"     // concat
)

// Length says how many instances a mapped task has. The XCom of a task that is itself mapped has one item
// for each of its instances that pushed a return_value.
type Length struct {
	Op     LengthOp `json:"op"`
	Count  int      `json:"count,omitempty"`
	TaskID string   `json:"task_id,omitempty"`
	Of     []Length `json:"of,omitempty"`
}

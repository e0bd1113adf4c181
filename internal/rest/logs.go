package rest

// The routes of logs. GetLogEvents answers with one LogEvent to a line if the request accepts application/x-ndjson.
var (
	GetLogEvents   = get[LogEvents](AirflowRoot + InstancePath + "/logs/{try_number}")
	GetLog         = get[Stream](MedusaRoot + InstancePath + "/log")
	GetLogWindow   = get[LogWindow](MedusaRoot + InstancePath + "/log/window")
	SearchLog      = get[LogMatch](MedusaRoot + InstancePath + "/log/search")
	GetCallbackLog = get[Stream](MedusaRoot + RunPath + "/callbacks/{callback}/log")
)

// LogEvents is a log as Airflow's structured messages.
type LogEvents struct {
	Content []LogEvent `json:"content"`
	// Continuation is nil once the log has ended.
	Continuation *string `json:"continuation_token"`
}

// LogEvent is one line of a log.
type LogEvent struct {
	Event string `json:"event"`
}

// LogWindow is a part of a log, for a viewer that never holds the whole.
type LogWindow struct {
	Text string `json:"text"`
	// Lines has the offset of each line of Text, and is null if the worker is away. Offsets hold within one Edition.
	Lines   []int64 `json:"lines" nullable:"true"`
	Start   int64   `json:"start"`
	End     int64   `json:"end"`
	Edition int     `json:"edition"`
	// More says that text beyond End exists now.
	More bool `json:"more"`
	// Done says that no text beyond End will ever exist.
	Done       bool `json:"done"`
	WorkerAway bool `json:"worker_away"`
	Failed     bool `json:"failed"`
	// Dropped says that a stream's log has nothing before Start any more. Text then opens with a line that says so.
	Dropped bool `json:"dropped"`
}

// LogMatch is where a search has got to.
type LogMatch struct {
	// Offset is nil if nothing was found.
	Offset *int64 `json:"offset"`
	// Next is where to go on if nothing was found. It is nil if the search has reached an end of the log.
	Next *int64 `json:"next"`
	Size int64  `json:"size"`
}

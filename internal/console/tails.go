package console

import "time"

// A TailSource follows log files.
type TailSource interface {
	// Tails returns its patterns in their configured order. The caller must not change them.
	Tails() []Tail
}

// Tail is one pattern of a log_tail receiver.
type Tail struct {
	Receiver string `json:"receiver"`
	Pattern  string `json:"pattern"`
	// Files has those that changed last.
	Files       List[TailedFile] `json:"files"`
	Formats     []string         `json:"formats,omitempty"`
	BehindBytes int64            `json:"behindBytes"`
	// Of the Lines that were read since the start, Leveled are in a record whose level was found.
	Lines   int64 `json:"lines"`
	Leveled int64 `json:"leveled"`
	// Problems keep errors from being seen, and need a person. Notes are about single files.
	Problems []string `json:"problems,omitempty"`
	Notes    []string `json:"notes,omitempty"`
}

// TailedFile is one file of a [Tail].
type TailedFile struct {
	Path        string    `json:"path"`
	Format      string    `json:"format,omitempty"`
	BehindBytes int64     `json:"behindBytes"`
	Lines       int64     `json:"lines"`
	Leveled     int64     `json:"leveled"`
	Modified    time.Time `json:"modified"`
	// Rotated means that it has been renamed out of the pattern or deleted, and is being finished.
	Rotated bool `json:"rotated,omitempty"`
}

package follow

import (
	"os"
	"time"
)

// A Row is what is stored of a file. It holds none of the file's text.
type Row struct {
	// ID is random. It stays through a rename and passes to a rotated copy, and a file that is
	// overwritten gets a new one.
	ID uint64 `cbor:"1,keyasint"`
	// Path is the name that a pattern matched. With links resolved, Origin is where that led, and
	// Location where the file is now.
	Path     string `cbor:"2,keyasint"`
	Origin   string `cbor:"3,keyasint"`
	Location string `cbor:"4,keyasint"`
	Key      Key    `cbor:"5,keyasint"`
	// Born tells apart the files that use an inode in turn. It is 0 where the system does not say.
	Born int64 `cbor:"6,keyasint,omitempty"`

	// These are as of the last look. Times from the file system are in Unix nanoseconds.
	Size     int64 `cbor:"7,keyasint,omitempty"`
	Modified int64 `cbor:"8,keyasint"`
	Marks    Marks `cbor:"9,keyasint"`

	// Offset and State are the reader's: where it would begin again, and what it knows by then.
	Offset int64  `cbor:"10,keyasint,omitempty"`
	State  uint32 `cbor:"11,keyasint,omitempty"`
	// Backlog is the size that the file had at its pattern's first start. Of those bytes, only the
	// records from Since on are wanted, and with no Since none are.
	Backlog int64     `cbor:"12,keyasint,omitempty"`
	Since   time.Time `cbor:"13,keyasint,omitzero" clock:"fixed"`

	MissingSince time.Time `cbor:"14,keyasint,omitzero"`
}

// Key names a file for as long as it exists, under whatever name.
type Key struct {
	_             struct{} `cbor:",toarray"`
	Device, Inode uint64
}

// info is what the file system says of a file.
type info struct {
	key            Key
	size, modified int64
	regular        bool
	// touched means that the last change set the file's times, and wrote nothing.
	touched bool
}

// A File is one file's contents, from its first byte until it is overwritten or gone.
type File struct {
	Row
	// Pattern is the index of the first pattern that matches Path.
	Pattern int
	// Position is that of the next byte to read.
	Position int64
	// Unstored means that the row must be stored before the file is read. Otherwise a crash could
	// give the same records another ID.
	Unstored bool
	// ChangedAt is when it was last seen to change, or else when this run first saw it.
	ChangedAt time.Time
	// Matched means that a pattern matched it at the last scan.
	Matched bool

	handle   *os.File
	usedAt   uint64 // by the count of its [handles]
	replaced bool
	rewrite  suspicion
}

// Behind returns how many bytes were left to read at the last look.
func (f *File) Behind() int64 { return max(0, f.Size-f.Position) }

// Missing reports whether the last scan found the file under no name.
func (f *File) Missing() bool { return !f.MissingSince.IsZero() }

// Gone reports whether nothing more can be read from the file, unless it comes back.
func (f *File) Gone() bool { return f.Missing() && f.handle == nil }

func (f *File) differsFrom(now info) bool { return now.size != f.Size || now.modified != f.Modified }

package checkin

import (
	"bytes"
	"sync"

	"github.com/jobwatch/jobwatch/internal/text/charset"
)

// MaxOutput is how many bytes of the end of a job's output a check-in carries.
const MaxOutput = 100_000

// Tail keeps the end of what is written to it, where a job says why it failed. The zero value is
// ready, and safe for concurrent use.
type Tail struct {
	mu   sync.Mutex
	data []byte // up to twice what is kept, so that moving it down is rare
	cut  bool
}

// Write implements [io.Writer], and never fails.
func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	t.cut = t.cut || len(t.data) > MaxOutput
	if len(t.data) > 2*MaxOutput {
		t.data = append(t.data[:0], t.data[len(t.data)-MaxOutput:]...)
	}
	return len(p), nil
}

// String returns the kept output as valid UTF-8.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	kept := t.data
	if t.cut {
		// The first word may be the end of a secret, which redaction would no longer recognise.
		const longestSecret = 4 << 10
		kept = kept[len(kept)-MaxOutput:]
		kept = kept[bytes.IndexAny(kept[:longestSecret], " \n")+1:]
	}
	return charset.UTF8(string(kept))
}

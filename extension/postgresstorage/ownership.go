package postgresstorage

import (
	"errors"
	"sync"
	"time"
)

var errExpired = errors.New("it was not renewed in time")

// ownership is the owner's own view of its lease, on the monotonic clock. It needs no database to end,
// and once ended it never resumes.
type ownership struct {
	length time.Duration
	onLoss func(cause error)

	mu     sync.Mutex
	until  time.Time // zero before the lease is taken, and after the end
	expiry *time.Timer
}

// newOwnership ends a tenth sooner than the lease, so that the owner has gone before a standby starts
// even if its clock runs slow or its timer fires late.
func newOwnership(lease time.Duration, onLoss func(cause error)) *ownership {
	return &ownership{length: lease - lease/10, onLoss: onLoss}
}

// begin and extend count from when the request was sent, since the database counts from no earlier.
func (t *ownership) begin(asked time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.until = asked.Add(t.length)
	t.expiry = time.AfterFunc(time.Until(t.until), func() { t.lose(errExpired) })
}

func (t *ownership) extend(asked time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Now().Before(t.until) {
		t.until = asked.Add(t.length)
		t.expiry.Reset(time.Until(t.until))
	}
}

func (t *ownership) held() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Now().Before(t.until)
}

func (t *ownership) lose(cause error) {
	wasRunning := t.end()
	if wasRunning {
		t.onLoss(cause)
	}
}

// end reports whether this call ended the ownership.
func (t *ownership) end() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.until.IsZero() {
		return false
	}
	t.until = time.Time{}
	t.expiry.Stop()
	return true
}

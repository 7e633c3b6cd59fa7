package testbed

import (
	"testing"
	"time"
)

// Patience is how long a test waits for anything. It is no speed target: it allows for the race
// detector on a loaded machine.
const Patience = 2 * time.Minute

// Eventually waits until done is true. Unlike testify's, it calls done on the test's goroutine,
// where done may itself fail the test.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > Patience {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Receive waits for a value from a channel, or for its closing.
func Receive[T any](t testing.TB, what string, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(Patience):
		t.Fatalf("gave up waiting until %s", what)
	}
	return value
}

package cause

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOutputIsAboutALoggedErrorOnlyIfItEndsInIt(t *testing.T) {
	const logged = "connection to db-1 timed out after 5000 ms"
	for output, want := range map[string]bool{
		"": true,
		"settling\n2027-01-04T12:00:00Z ERROR " + logged:                                         true,
		"connection to db-1 timed out after 5012 ms\nexit status 1":                              true,
		"Error: " + logged + "\n    at settle (/srv/job.js:3:9)\n\nNode.js v20.20.2":             true,
		"panic: " + logged + "\n\ngoroutine 1 [running]:\nmain.main()\n\t/srv/main.go:4 +0x25\n": true,
		"Traceback (most recent call last):\n  File \"job.py\", line 3\nTimeoutError: " + logged: true,
		logged + "\nledger is corrupt":                                                           false,
		logged + "\nexiting because the ledger is corrupt":                                       false,
		"ledger is corrupt": false,
	} {
		assert.Equal(t, want, EndsIn(output, logged), output)
	}
}

func TestOnlyLinesThatSaySomethingNewAreLearned(t *testing.T) {
	var known Known
	assert.Equal(t, []string{"paid 17 players", "disk full"}, known.Learn("paid 17 players\r\ndisk full\nexit status 2"))
	assert.Empty(t, known.Learn("…s of a cut line\npaid 4 players\npaid 9 players\ndisk full"))
	assert.Equal(t, []string{"ledger is corrupt"}, known.Learn("paid 2 players\nledger is corrupt"))
}

func TestTheFourthVariantOfALineIsNoNewCause(t *testing.T) {
	var known Known
	for i, name := range []string{"gandalf", "frodo", "bilbo", "samwise", "pippin"} {
		assert.Len(t, known.Learn("could not pay "+name), min(1, max(0, FreeVariants-i)), name)
		assert.Len(t, known.Learn(name+" broke"), 1, "a short line has no variants")
	}
}

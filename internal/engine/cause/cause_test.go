package cause

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/model/alert"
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
		EarlierRun + "ledger is corrupt\n" + logged:                                              false,
		"ledger is corrupt": false,
	} {
		assert.Equal(t, want, EndsIn(output, logged), output)
	}
}

func TestOutputQuotesALoggedErrorAsLoggersAndRuntimesPrintIt(t *testing.T) {
	const logged = `save failed: table "ranks" is locked`
	const node = "Error: table \"ranks\" is locked\n    at async save (/srv/job.js:3:9) {\n  errno: -20,\n%s\n}\n\nNode.js v20.20.2"
	for output, want := range map[string]bool{
		`{"level":"error","msg":"save failed","job":"a","error":"table \"ranks\" is locked"}`:                    true,
		`level=ERROR msg="save failed" err="table \"ranks\" is locked"`:                                          true,
		"ERROR\tsave failed\t{\"error\": \"table \\\"ranks\\\" is locked\"}\nmain.main\n\t/srv/main.go:12":       true,
		"Traceback (most recent call last):\n  File \"job.py\", line 3\ndb.LockError: table \"ranks\" is locked": true,
		fmt.Sprintf(node, "  code: 'LOCKED'"):                                                                    true,
		logged + "\n2027-01-04 12:00:00,668 INFO job: closing connections":                                       true,
		logged + "\n2027-01-04 12:00:00,668 WARNING job: ledger is corrupt":                                      false,
		"2027-01-04 12:00:00,668 INFO job: ledger is corrupt":                                                    false,
		`{"level":"error","msg":"save failed","error":"disk is full"}`:                                           false,
		fmt.Sprintf(node, "  [cause]: Error: disk is full"):                                                      false,
		"KeyError: 'ranks'": false,
	} {
		assert.Equal(t, want, EndsIn(output, logged), output)
	}
	assert.Equal(t, `Error: table "ranks" is locked`, LastLine(alert.Alert{LatestError: fmt.Sprintf(node, "  port: 5432")}))
}

func TestWhatAJobLoggedAsProgressBeforeAnErrorIsNoPartOfItsCause(t *testing.T) {
	id := func(output string) uint64 { return Of(alert.Alert{Type: alert.TypeFailed, LatestError: output}).ID() }
	const refused = "ERROR connection refused"
	assert.Equal(t, id("INFO exporting guilds\n"+refused), id("DEBUG read the flags\nINFO rotating seasons\n"+refused))
	for _, other := range []string{"WARNING ledger is corrupt\n" + refused, "ledger is corrupt\n" + refused, refused + "\nINFO ledger is corrupt"} {
		assert.NotEqual(t, id(refused), id(other), other)
	}
	assert.NotEqual(t, id("INFO ledger is corrupt\nstopping"), id("INFO disk is full\nstopping"))
}

func TestOnlyLinesThatSaySomethingNewAreLearned(t *testing.T) {
	var known Known
	learn := func(text string) []string {
		unknown, newCause := known.Learn(text)
		assert.Equal(t, len(unknown) > 0, newCause, text)
		return unknown
	}
	assert.Equal(t, []string{"paid 17 players", "disk full"}, learn("paid 17 players\r\ndisk full\nexit status 2"))
	assert.Empty(t, learn("…s of a cut line\npaid 4 players\npaid 9 players\ndisk full"))
	assert.Equal(t, []string{"ledger is corrupt"}, learn("paid 2 players\nledger is corrupt"))
}

func TestTheFourthVariantOfALineIsNoNewCause(t *testing.T) {
	var known Known
	for i, name := range []string{"gandalf", "frodo", "bilbo", "samwise", "pippin"} {
		unknown, newCause := known.Learn("could not pay " + name)
		assert.Len(t, unknown, 1, "it is still to be listed")
		assert.Equal(t, i < FreeVariants, newCause, name)
		_, newCause = known.Learn(name + " broke")
		assert.True(t, newCause, "a short line has no variants")
	}
}

package torture

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/stretchr/testify/assert"
)

const (
	sentryKey    = "0123456789abcdef0123456789abcdef"
	linesPerFile = 300
)

// writeLine logs an error, and now and then rotates the log as logrotate does.
func (w *tortureHarness) writeLine(n int, random *rand.Rand) {
	path, job := filepath.Join(w.logs, "game.log"), w.job("tail-", n/40+random.IntN(3))
	if n > 0 && n%linesPerFile == 0 {
		assert.NoError(w.t, os.Rename(path, fmt.Sprint(path, ".", n)))
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if !assert.NoError(w.t, err) {
		return
	}
	defer file.Close()
	_, err = fmt.Fprintf(file, `{"time":%q,"level":"error","job":%q,"errorClass":"Timeout","message":"timed out"}`+"\n", time.Now().Format(time.RFC3339Nano), job)
	assert.NoError(w.t, err)
	w.locked(func() { w.errors[job]++ })
}

// sendEvent sends an error as one of Sentry's SDKs does.
func (w *tortureHarness) sendEvent(n int, random *rand.Rand) {
	job := w.job("sentry-", n/40+random.IntN(3))
	envelope := fmt.Appendf(nil, `{"event_id":"%032x"}
{"type":"event"}
{"event_id":"%032[1]x","timestamp":%q,"tags":{"job":%q},"exception":[{"type":"TimeoutError","value":"timed out"}]}
`, n+1, time.Now().Format(time.RFC3339Nano), job)
	w.postUntilAccepted("http://"+w.sentry+"/api/1/envelope/?sentry_key="+sentryKey, "application/x-sentry-envelope", envelope)
	w.locked(func() { w.errors[job]++ })
}

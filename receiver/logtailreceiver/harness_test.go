package logtailreceiver

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/configtest"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
	"github.com/jobwatch/jobwatch/receiver/logtailreceiver/internal/metadata"
)

// settleTime is longer than a scan's period and every wait together.
const settleTime = 15 * time.Second

var errRefused = errors.New("the disk is full")

func newStorageHost() component.Host { return storetest.NewHost() }

// harness is a receiver between a real directory and a sink that, like incident, counts each id once.
// It has no notifications, so it runs on a fake clock, with which it dates the files.
type harness struct {
	t      *testing.T
	dir    string
	config string // $DIR stands for dir
	host   *storetest.Host
	// notified is for a test outside a bubble.
	notified bool
	receiver *tailReceiver

	mu      sync.Mutex
	answer  func(plog.Logs) error
	seen    map[string]bool
	records []record.Record
	repeats int
	alerts  []alert.Alert
}

// inBubble runs a test with a harness that has not started.
func inBubble(t *testing.T, config string, test func(*harness)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(newHarness(t, config)) })
}

func newHarness(t *testing.T, config string) *harness {
	h := &harness{t: t, dir: t.TempDir(), config: config, host: storetest.NewHost(), seen: map[string]bool{}}
	t.Cleanup(func() {
		if h.receiver != nil {
			h.stop()
		}
	})
	return h
}

func (h *harness) start() {
	config := defaultConfig()
	require.NoError(h.t, configtest.Load(config, strings.ReplaceAll(h.config, "$DIR", filepath.ToSlash(h.dir))))
	next, err := consumer.NewLogs(h.take)
	require.NoError(h.t, err)
	settings := receivertest.NewNopSettings(metadata.Type)
	settings.ID = component.NewID(metadata.Type)
	h.receiver, err = newReceiver(settings, config, next)
	require.NoError(h.t, err)
	h.receiver.pollOnly = !h.notified
	require.NoError(h.t, h.receiver.Start(h.t.Context(), h.host))
}

func (h *harness) stop() {
	require.NoError(h.t, h.receiver.Shutdown(context.Background()))
	h.receiver = nil
}

// kill ends the receiver so that nothing more that it does takes effect.
func (h *harness) kill() {
	synctest.Wait()
	after := h.host.Crash()
	h.host.Fail(context.Canceled)
	h.refuse(context.Canceled)
	_ = h.receiver.Shutdown(context.Background())
	h.receiver, h.host = nil, after
	h.refuse(nil)
}

func (h *harness) refuse(err error) { h.answerWith(func(plog.Logs) error { return err }) }

func (h *harness) answerWith(answer func(plog.Logs) error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.answer = answer
}

func (h *harness) take(_ context.Context, logs plog.Logs) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	logs.MarkReadOnly() // as a fan-out does
	if h.answer != nil {
		if err := h.answer(logs); err != nil {
			return err
		}
	}
	for r := range record.All(logs) {
		switch uid := r.Text(record.UID); {
		case h.seen[uid]:
			h.repeats++
		case alert.Is(r):
			a, err := alert.FromRecord(r)
			assert.NoError(h.t, err)
			h.seen[uid], h.alerts = true, append(h.alerts, a)
		default:
			h.seen[uid], h.records = true, append(h.records, r)
		}
	}
	return nil
}

func (h *harness) pass(length time.Duration) {
	time.Sleep(length)
	synctest.Wait()
}

func (h *harness) settle() { h.pass(settleTime) }

// taken returns the records since the last call.
func (h *harness) taken() []record.Record {
	h.mu.Lock()
	defer h.mu.Unlock()
	records := h.records
	h.records = nil
	return records
}

// errors returns the messages of the errors among [harness.taken].
func (h *harness) errors() (messages []string) {
	for _, r := range h.taken() {
		if r.Severity() >= plog.SeverityNumberError {
			messages = append(messages, r.Log.Body().Str())
		}
	}
	return messages
}

// expect lets the receiver settle, and checks the errors since the last call.
func (h *harness) expect(messages ...string) {
	h.t.Helper()
	h.settle()
	require.ElementsMatch(h.t, messages, h.errors())
}

// expectAlerts checks the alerts since the last call, each written "type status", and returns them.
func (h *harness) expectAlerts(want ...string) []alert.Alert {
	h.t.Helper()
	h.mu.Lock()
	defer h.mu.Unlock()
	var got []string
	alerts := h.alerts
	for _, a := range alerts {
		got = append(got, a.Type+" "+string(a.Status))
	}
	h.alerts = nil
	require.Equal(h.t, want, got)
	return alerts
}

func (h *harness) tail() console.Tail { return h.receiver.Tails()[0] }

func (h *harness) path(name string) string { return filepath.Join(h.dir, name) }

func (h *harness) open(name string, flags int) *os.File {
	require.NoError(h.t, os.MkdirAll(filepath.Dir(h.path(name)), 0o700))
	file, err := os.OpenFile(h.path(name), os.O_CREATE|os.O_WRONLY|flags, 0o600)
	require.NoError(h.t, err)
	return file
}

// writeTo writes through a file that is now under that name.
func (h *harness) writeTo(file *os.File, name, text string) {
	_, err := file.WriteString(text)
	require.NoError(h.t, err)
	if !h.notified {
		h.date(name, time.Now())
	}
}

func (h *harness) date(name string, modified time.Time) {
	require.NoError(h.t, os.Chtimes(h.path(name), time.Time{}, modified))
}

func (h *harness) write(name, text string, flags int) {
	if !h.notified {
		h.pass(time.Millisecond) // so that no two writes have the same time
	}
	file := h.open(name, flags)
	defer file.Close()
	h.writeTo(file, name, text)
}

func (h *harness) append(name, text string) { h.write(name, text, os.O_APPEND) }

func (h *harness) overwrite(name, text string) { h.write(name, text, os.O_TRUNC) }

func (h *harness) rename(from, to string) { require.NoError(h.t, os.Rename(h.path(from), h.path(to))) }

func (h *harness) remove(name string) { require.NoError(h.t, os.RemoveAll(h.path(name))) }

func (h *harness) copy(from, to string) {
	data, err := os.ReadFile(h.path(from))
	require.NoError(h.t, err)
	h.overwrite(to, string(data))
}

func (h *harness) copyTruncate(from, to string) {
	h.copy(from, to)
	h.overwrite(from, "")
}

func (h *harness) link(target, name string) {
	require.NoError(h.t, os.MkdirAll(filepath.Dir(h.path(name)), 0o700))
	require.NoError(h.t, os.Symlink(h.path(target), h.path(name)))
}

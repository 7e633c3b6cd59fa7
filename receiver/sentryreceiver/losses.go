package sentryreceiver

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/plumbing/loop"
	"github.com/jobwatch/jobwatch/receiver/sentryreceiver/internal/protocol"
)

const (
	// The pipeline hears of losses at once, and then at most every lossInterval.
	lossInterval = 5 * time.Second
	// maxCauses is the lines of one notice. A stranger can name any number of projects.
	maxCauses = 10
	// These bound the refused records that are kept.
	maxKept      = 1000
	maxKeptBytes = 16 << 20
)

// losses makes up for SDKs, which send nothing twice and tell no one of a refusal. It reports what was
// turned away, and offers the pipeline again one record of each fault that it refused. All of this is in
// memory, since the store is what has failed, so a kill loses it.
type losses struct {
	store  func(context.Context, []protocol.Report) error
	logger *zap.Logger
	loop   *loop.Loop

	// Only the loop uses these. unsent is what the pipeline has yet to accept, at nextTry.
	unsent  []protocol.Report
	nextTry time.Time

	mu        sync.Mutex
	causes    map[string]map[string]int64 // by type of alert, how often each occurred
	kept      map[uint64]protocol.Report  // by fault, the latest
	keptBytes int
}

func newLosses(store func(context.Context, []protocol.Report) error, logger *zap.Logger) *losses {
	return &losses{store: store, logger: logger, loop: loop.New(), causes: map[string]map[string]int64{}, kept: map[uint64]protocol.Report{}}
}

func (l *losses) start() { l.loop.Start(l.step) }

// stop makes a last try.
func (l *losses) stop(ctx context.Context) {
	l.loop.Stop()
	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	if err := l.store(ctx, append(l.unsent, l.drain()...)); err != nil {
		l.logger.Error("Records that the pipeline refused are lost", zap.Error(err))
	}
	l.unsent = nil
}

// note counts one loss toward an alert of that type.
func (l *losses) note(alertType, projectID, why string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.causes[alertType] == nil {
		l.causes[alertType] = map[string]int64{}
		l.loop.Wake()
	}
	causes, cause := l.causes[alertType], "project "+projectID+": "+why
	if causes[cause] == 0 && len(causes) >= maxCauses {
		cause = "others"
	}
	causes[cause]++
}

// keep takes reports that the pipeline has refused.
func (l *losses) keep(projectID string, reports []protocol.Report) {
	l.note(alert.TypeSentryLost, projectID, "the pipeline refused a request, so SDKs were told to pause")
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, report := range reports {
		former, isRepeat := l.kept[report.Fault]
		bytes := l.keptBytes - former.Bytes + report.Bytes
		if report.Fault != 0 && bytes <= maxKeptBytes && (isRepeat || len(l.kept) < maxKept) {
			l.kept[report.Fault], l.keptBytes = report, bytes
		}
	}
}

func (l *losses) step(ctx context.Context) time.Time {
	if time.Now().Before(l.nextTry) {
		return l.nextTry
	}
	if len(l.unsent) == 0 {
		l.unsent = l.drain()
	}
	if len(l.unsent) == 0 {
		return time.Time{}
	}
	if l.store(ctx, l.unsent) == nil { // The batcher reports a refusal.
		l.unsent = nil
	}
	l.nextTry = time.Now().Add(lossInterval)
	return l.nextTry
}

// drain returns the kept records in the order of their times, and a notice for each type of loss.
func (l *losses) drain() []protocol.Report {
	l.mu.Lock()
	defer l.mu.Unlock()
	reports := slices.SortedFunc(maps.Values(l.kept), func(a, b protocol.Report) int {
		return cmp.Compare(a.Record.Timestamp(), b.Record.Timestamp())
	})
	for _, alertType := range slices.Sorted(maps.Keys(l.causes)) {
		var lines []string
		for cause, count := range l.causes[alertType] {
			lines = append(lines, fmt.Sprintf("%s (%s)", cause, alert.Plural(count, "time")))
		}
		slices.Sort(lines)
		l.logger.Warn("Not all that Sentry SDKs sent was stored", zap.String("type", alertType), zap.Strings("causes", lines))
		reports = append(reports, protocol.Report{Record: notice(alertType, strings.Join(lines, "\n"))})
	}
	clear(l.causes)
	clear(l.kept)
	l.keptBytes = 0
	return reports
}

func notice(alertType, text string) plog.LogRecord {
	log := plog.NewLogRecord()
	log.SetEventName(alert.NoticeEventName)
	log.SetSeverityNumber(plog.SeverityNumberError)
	log.Body().SetStr(text)
	log.Attributes().PutStr(record.UID, rand.Text())
	log.Attributes().PutStr(record.ErrorType, alertType)
	return log
}

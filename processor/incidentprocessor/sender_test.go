package incidentprocessor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/harness"
)

func TestASendersOwnFingerprintReplacesTypeAndText(t *testing.T) {
	run(t, "", func(_ *testing.T, h *harness.Harness) {
		named := func(name, class string) line {
			return failure(record.ErrorType, "", record.Fingerprint, name, record.ExceptionType, class).saying(class + " was thrown")
		}
		h.Send(named("database", "Timeout"), named("database", "Refused"))
		h.Expect("game_job_failure firing 2")
		h.Send(named("shop", "Timeout"))
		h.Expect("game_job_failure firing 1")
	})
}

func TestAReceiversNoticeIsToldWhateverTheRules(t *testing.T) {
	run(t, "rules: [{name: many, threshold: {count: 100}}]", func(t *testing.T, h *harness.Harness) {
		notice := failure("event.name", alert.NoticeEventName, record.ErrorType, alert.TypeSentryLost).saying("project 1: the disk was full")
		h.Send(notice, notice)
		assert.Equal(t, "project 1: the disk was full", h.Expect("sentry_lost firing 1")[0].LatestError)
		h.After(31*time.Minute, "sentry_lost resolved 1")
	})
}

func TestACrashThatIsUploadedDaysLaterIsTold(t *testing.T) {
	run(t, "", func(_ *testing.T, h *harness.Harness) {
		h.Send(failure().ago(72 * time.Hour))
		h.Expect("game_job_failure firing 1")
	})
}

package retry

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/config/configretry"
)

func TestEveryFormOfHint(t *testing.T) {
	now := time.Date(2027, 1, 5, 10, 0, 0, 0, time.UTC) // 1799143200
	for _, c := range []struct {
		class         Class
		headers, body string
		seconds       float64
	}{
		{RateLimited, "Retry-After: 120", "", 120},
		{ServerError, "Retry-After: 1.5", "", 1.5},
		{RateLimited, "Retry-After: Tue, 05 Jan 2027 10:00:30 GMT", "", 30},
		{RateLimited, "Retry-After: Tuesday, 05-Jan-27 10:00:30 GMT", "", 30},
		{RateLimited, "Retry-After: Tue Jan  5 09:00:30 2027|Date: Tue, 05 Jan 2027 09:00:00 GMT", "", 30},
		{RateLimited, "retry-after-ms: 750|Retry-After: 1", "", 0.75},
		{RateLimited, "x-ms-retry-after-ms: 750", "", 0.75},
		{RateLimited, "", `{"retry_after":0.376}`, 0.376},
		{RateLimited, "", `{"parameters":{"retry_after":7}}`, 7},
		{RateLimited, "Retry-After: 43323", `{"retry_after":43.323}`, 43.323},
		{RateLimited, "Retry-After: 3600", `{"retry_after":1}`, 3600},
		{RateLimited, "", "\ufeff" + `{"retry_after":7}`, 7},
		{Delivered, `RateLimit: "burst";t=30;pk=:YQ==:;r=0`, "", 30},
		{RateLimited, "Retry-After: 2|X-RateLimit-Reset: 60", "", 2},
		{RateLimited, "X-RateLimit-Reset-After: 64.5|X-RateLimit-Reset: 1", "", 64.5},
		{RateLimited, "X-RateLimit-Reset-After: 64.5|X-RateLimit-Scope: shared", "", 0},
		{RateLimited, "X-Rate-Limit-Reset: 1799143230.5", "", 30.5},
		{RateLimited, "X-RateLimit-Reset: 1799143230500", "", 30.5},
		{RateLimited, "X-RateLimit-Reset: 2027-01-05T11:00:30+01:00", "", 30},
		{RateLimited, "X-Sentry-Rate-Limit-Reset: 1799143230", "", 30},
		{RateLimited, "RateLimit-Reset: 5", "", 5},
		{RateLimited, `RateLimit: "day";r=90;t=5000, "burst";r=0;t=30`, "", 30},
		{Delivered, "RateLimit: limit=100, remaining=0, reset=5", "", 5},
		{Delivered, "RateLimit: limit=100, remaining=1, reset=5", "", 0},
		{Delivered, "X-RateLimit-Remaining: 0|X-RateLimit-Reset-After: 2", "", 2},
		{Delivered, "X-RateLimit-Remaining: 4|X-RateLimit-Reset-After: 2", "", 0},
		{Delivered, "X-Sentry-Rate-Limits: 9000:transaction, 2700:default;error:key", "", 2700},
		{Delivered, "X-Sentry-Rate-Limits: 2.5::organization", "", 2.5},
		{RateLimited, "Retry-After: -1", "", 0},
		{RateLimited, "Retry-After: NaN", "soon", 0},
		{RateLimited, "Retry-After: Tue, 05 Jan 2027 09:00:00 GMT", "", 0},
		{RateLimited, "Retry-After: 1e400", "", maxSeconds},
	} {
		header := http.Header{}
		for line := range strings.SplitSeq(c.headers, "|") {
			name, value, _ := strings.Cut(line, ": ")
			header.Set(name, value)
		}
		assert.InDelta(t, c.seconds, Hint(c.class, header, []byte(c.body), now).Seconds(), 1e-6, "%+v", c)
	}
}

func TestWaitsStayWithinTheirBounds(t *testing.T) {
	policy := Policy{BackOffConfig: configretry.NewDefaultBackOffConfig(), MaxHint: time.Hour}
	between := func(wait, low, high time.Duration) { require.True(t, low <= wait && wait <= high, wait) }
	for range 1000 {
		between(policy.Wait(1, 0), 2500*time.Millisecond, 7500*time.Millisecond)
		between(policy.Wait(10_000, 0), 15*time.Second, 30*time.Second)
		between(policy.Wait(1, 100*time.Second), 100*time.Second, 110*time.Second)
		between(policy.Wait(1, 2*time.Hour), 2500*time.Millisecond, 7500*time.Millisecond)
	}
}

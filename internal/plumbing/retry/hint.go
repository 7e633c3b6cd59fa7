package retry

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// maxSeconds keeps a huge hint from overflowing a duration.
const maxSeconds = 1e9

// Hint returns how long an answer asks its client to wait, or zero. A successful answer has one
// when it says that the quota is used up.
func Hint(class Class, header http.Header, body []byte, now time.Time) time.Duration {
	// An absolute time is on the server's clock.
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		now = date
	}
	if class != Delivered {
		if wait := explicitHint(header, body, now); wait > 0 {
			return wait
		}
	}
	return cmp.Or(sentryHint(header), draftHint(class, header), quotaHint(class, header, now))
}

func explicitHint(header http.Header, body []byte, now time.Time) time.Duration {
	var reply struct {
		RetryAfter json.Number `json:"retry_after"`
		Parameters struct {
			RetryAfter json.Number `json:"retry_after"`
		} `json:"parameters"`
	}
	_ = json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), &reply) // Any other body has no hint.
	inBody := seconds(string(cmp.Or(reply.RetryAfter, reply.Parameters.RetryAfter)))
	inHeader := cmp.Or(
		seconds(firstOf(header, "Retry-After-Ms", "X-Ms-Retry-After-Ms"))/1000,
		seconds(header.Get("Retry-After")),
		until(header.Get("Retry-After"), now))
	// Some services give the wait in seconds in one place and in milliseconds in the other. If the two
	// are about a thousandfold apart, the shorter is the true one.
	short, long := min(inBody, inHeader), max(inBody, inHeader)
	if short > 0 && long/short >= 200 && long/short <= 2000 {
		return short
	}
	return long
}

// sentryHint reads entries of `seconds:categories`, of which those about errors or everything count.
func sentryHint(header http.Header) (wait time.Duration) {
	for entry := range strings.SplitSeq(header.Get("X-Sentry-Rate-Limits"), ",") {
		value, rest, _ := strings.Cut(entry, ":")
		categories, _, _ := strings.Cut(rest, ":")
		for category := range strings.SplitSeq(categories, ";") {
			if category == "" || category == "error" || category == "default" {
				wait = max(wait, seconds(value))
			}
		}
	}
	return wait
}

// These match a quota's remainder and its reset in each draft of the RateLimit header.
var (
	draftRemaining = regexp.MustCompile(`\b(?:r|remaining)=(\d+)`)
	draftReset     = regexp.MustCompile(`\b(?:t|reset)=(\d+)`)
)

func draftHint(class Class, header http.Header) (wait time.Duration) {
	quotas := []string{strings.Join(header.Values("RateLimit"), ",")}
	if !strings.Contains(quotas[0], "remaining=") { // Later drafts list several quotas.
		quotas = strings.Split(quotas[0], ",")
	}
	for _, quota := range quotas {
		remaining, reset := draftRemaining.FindStringSubmatch(quota), draftReset.FindStringSubmatch(quota)
		if remaining != nil && reset != nil && (remaining[1] == "0" || class == RateLimited && len(quotas) == 1) {
			wait = max(wait, seconds(reset[1]))
		}
	}
	return wait
}

func quotaHint(class Class, header http.Header, now time.Time) time.Duration {
	remaining := firstOf(header, "X-RateLimit-Remaining", "X-Rate-Limit-Remaining", "RateLimit-Remaining", "X-Sentry-Rate-Limit-Remaining")
	if class != RateLimited && remaining != "0" || header.Get("X-RateLimit-Scope") == "shared" {
		return 0
	}
	reset := firstOf(header, "X-RateLimit-Reset-After", "X-RateLimit-Reset", "X-Rate-Limit-Reset", "RateLimit-Reset", "X-Sentry-Rate-Limit-Reset")
	switch number, _ := strconv.ParseFloat(reset, 64); { // A date gives zero.
	case number >= 1e12:
		return fromSeconds(number/1000 - float64(now.UnixMilli())/1000)
	case number >= 1e9:
		return fromSeconds(number - float64(now.UnixMilli())/1000)
	default:
		return cmp.Or(fromSeconds(number), until(reset, now))
	}
}

func firstOf(header http.Header, names ...string) string {
	for _, name := range names {
		if value := header.Get(name); value != "" {
			return value
		}
	}
	return ""
}

func seconds(text string) time.Duration {
	number, _ := strconv.ParseFloat(strings.TrimSpace(text), 64) // Other text gives zero.
	return fromSeconds(number)
}

func fromSeconds(number float64) time.Duration {
	if number > 0 { // This also excludes NaN.
		return time.Duration(min(number, maxSeconds) * float64(time.Second))
	}
	return 0
}

func until(date string, now time.Time) time.Duration {
	at, err := http.ParseTime(date)
	if err != nil {
		at, _ = time.Parse(time.RFC3339, date) // Other text gives a time long past.
	}
	return max(0, at.Sub(now))
}

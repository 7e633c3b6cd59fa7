package testbed

import (
	"bytes"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
)

func TestACapEndsOnlyAProcessThatExceedsIt(t *testing.T) {
	const capMiB = 128
	c := StartOTLP(t, StartWebhook(t))
	c.Args = []string{"--set=receivers.otlp.protocols.http.max_request_body_size=1000000000"}
	c.CapMiB = capMiB
	c.Crash()
	PostLogs(t, c.Address, EncodeErrors(t, 0, 1000, Timeouts(1)))
	c.Crash()

	huge := EncodeErrors(t, 0, 1, func(_ int, log plog.LogRecord) { log.Body().SetStr(strings.Repeat("x", capMiB<<20)) })
	_, err := http.Post("http://"+c.Address+"/v1/logs", "application/x-protobuf", bytes.NewReader(huge)) //nolint:bodyclose // There is no answer.
	require.Error(t, err)
	assert.NotZero(t, c.Wait())
	assert.Regexp(t, "out of memory|cannot allocate memory", c.Log())
}

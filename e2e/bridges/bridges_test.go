// Package bridges sends errors to the built collector through the official log bridges of Go and Node.js.
package bridges

import (
	"errors"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/contrib/bridges/otelzap"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// A bridge logs each cause as an error from one statement, with the body "request failed". It returns
// once they are acknowledged.
type bridge func(t *testing.T, url string, causes []string)

func throughZap(t *testing.T, url string, causes []string) {
	exporter, err := otlploghttp.New(t.Context(), otlploghttp.WithEndpointURL(url))
	require.NoError(t, err)
	provider := sdklog.NewLoggerProvider(sdklog.WithProcessor(sdklog.NewSimpleProcessor(exporter)))
	logger := zap.New(otelzap.NewCore("game", otelzap.WithLoggerProvider(provider)), zap.AddStacktrace(zap.ErrorLevel))
	for _, cause := range causes {
		logger.Error("request failed", zap.Error(errors.New(cause)))
	}
	require.NoError(t, provider.Shutdown(t.Context()))
}

func throughWinston(t *testing.T, url string, causes []string) {
	if _, err := os.Stat("node/node_modules"); err != nil {
		t.Skip("the OpenTelemetry SDK for Node.js is not installed: .ci/install/bridges.sh")
	}
	node := testbed.Program(t, "node", "install Node.js 20 or later")
	output, err := exec.Command(node, append([]string{"node/server.js", url}, causes...)...).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestErrorsOfOneTypeAndBodyAreToldApartByTheirCause(t *testing.T) {
	for name, test := range map[string]struct {
		log   bridge
		class string
	}{
		"otelzap": {throughZap, "*errors.errorString"},
		"winston": {throughWinston, "Error"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hook, address := testbed.StartWebhook(t), testbed.FreeAddress(t)
			collector := testbed.StartCollector(t, testbed.Read(t, "examples/otlp.yaml"), "JOBWATCH_OTLP="+address, "ALERT_WEBHOOK="+hook.URL)
			test.log(t, "http://"+address+"/v1/logs", []string{"ledger is corrupt", "match 17 timed out", "match 9001 timed out", "disk is full"})

			var texts []string
			for _, a := range hook.WaitForAlerts(3) {
				assert.Equal(t, test.class, a.ErrorClass)
				texts = append(texts, a.LatestError)
			}
			assert.Contains(t, texts, "request failed: ledger is corrupt")
			assert.Contains(t, texts, "request failed: disk is full")
			assert.EqualValues(t, 4, collector.Metric("otelcol_incident_records"))
			assert.EqualValues(t, 3, collector.Metric("otelcol_incident_open"), "the two matches are one fault")
		})
	}
}

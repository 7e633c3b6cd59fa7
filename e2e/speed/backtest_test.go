package speed

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// BenchmarkBacktest runs `jobwatch backtest` on BenchmarkTail's log, and counts all of its CPU time.
// A rule with a condition has to see every record, where the default rule needs only the errors.
func BenchmarkBacktest(b *testing.B) {
	const (
		defaults  = "processors: {incident: }"
		condition = "processors: {incident: {rules: [{name: errors, conditions: ['log.severity_number >= SEVERITY_NUMBER_ERROR']}]}}"
	)
	for _, test := range []struct {
		name   string
		form   logForm
		config string
	}{{"text", asText, defaults}, {"JSON", asJSONLine, defaults}, {"CRI", asCRI, defaults}, {"text with a condition", asText, condition}} {
		b.Run(test.name, func(b *testing.B) {
			log, path, config := newServerLog(test.form, 1_000_000), newLogFile(b), filepath.Join(b.TempDir(), "config.yaml")
			appendTo(b, path, log.text)
			require.NoError(b, os.WriteFile(config, []byte(test.config), 0o600))
			command := exec.CommandContext(b.Context(), testbed.Binary(b, testbed.CLIPackage), "backtest", "--json", "--config", config, path)
			output, err := command.Output()
			require.NoError(b, err)

			var result struct {
				Alerts []struct {
					Status string
					Count  int
				}
				Totals struct{ Records int }
			}
			require.NoError(b, json.Unmarshal(output, &result))
			counted := 0
			for _, a := range result.Alerts {
				if a.Status == "resolved" {
					counted += a.Count
				}
			}
			require.Equal(b, log.records, result.Totals.Records)
			require.Equal(b, log.errors, counted)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(log.lines)/(command.ProcessState.UserTime()+command.ProcessState.SystemTime()).Seconds(), "lines/CPU-s")
		})
	}
}

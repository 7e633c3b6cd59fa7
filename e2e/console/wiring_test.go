package console

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

func TestStatusNamesWiringThatBreaksAPromiseUntilItIsMendedAsItSays(t *testing.T) {
	s := newSite(t)
	s.configure(`
receivers: {checkin: {endpoint: %q, ping_key: a-key-for-this-test-only}, file_log: {include: [%q]}}
processors: {incident: {role: agent, player_key: a-key-for-this-test-only}}
exporters: {otlp_http: {endpoint: %q}}
extensions: {file_storage: {fsync: false}}
service: {pipelines: {logs/alerts: {receivers: [heartbeat, file_log], exporters: [otlp_http]}, logs/pings: {receivers: [checkin], exporters: [webhook]}}}`,
		testbed.FreeAddress(t), t.TempDir()+"/*.log", s.hook.URL)
	s.Start()
	status := s.jobwatch(0, "status")
	for _, want := range []string{
		"otlp_http queues in memory what incident hands it", "The check-ins of checkin reach no heartbeat",
		"file_log can skip lines", "file_storage does not sync",
	} {
		assert.Contains(t, status, "Warning: "+want)
	}
	b := s.browse()
	b.waitForText("Give otlp_http sending_queue: {enabled: false}")
	b.photograph("warnings")

	s.configure(`
receivers: {file_log: {storage: file_storage, retry_on_failure: {enabled: true, max_elapsed_time: 0}}}
exporters: {otlp_http: {sending_queue: {enabled: false}}, debug: }
extensions: {file_storage: {fsync: true}}
service: {pipelines: {logs/alerts: {exporters: [otlp_http, debug]}, logs/pings: {exporters: [heartbeat]}}}`)
	s.Crash()
	assert.Empty(t, s.status().Warnings)
}

func TestValidateRefusesWiringThatCouldNotStart(t *testing.T) {
	s := newSite(t)
	for yaml, want := range map[string]string{
		`{}`:                                     "",
		`service: {extensions: [alert_console]}`: "no storage extension is running",
		`exporters: {webhook: {storage: typo}}`:  `webhook: storage: "typo" is not a running storage extension`,
		`{extensions: {file_storage/2: {directory: /tmp}}, service: {extensions: [file_storage, file_storage/2]}}`: "several storage extensions",
		`extensions: {alert_console: {auth: {authenticator: basicauth}}}`:                                          `"basicauth", which service::extensions lacks`,
		`service: {pipelines: {logs/2: {receivers: [otlp], processors: [incident], exporters: [webhook]}}}`:        "incident is in two pipelines",
	} {
		command := exec.Command(s.Binary, "validate", "--config", testbed.Path("e2e/console/testdata/collector.yaml"), "--config", "yaml:"+yaml)
		command.Env = append(append(os.Environ(), s.Env...), "JOBWATCH_DATA="+s.Data)
		output, err := command.CombinedOutput()
		require.Equal(t, want != "", err != nil, "%s: %s", yaml, output)
		assert.Contains(t, string(output), want)
	}
}

package checkins

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// shell runs a line of a crontab, in which $URL is the base of pings, and returns its output.
func (s *site) shell(line string) string {
	s.t.Helper()
	testbed.Program(s.t, "curl", "apt-get install curl")
	output, err := command([]string{"URL=" + s.base, "ORIGIN=" + s.origin}, "sh", "-c", line).CombinedOutput()
	require.NoError(s.t, err, "%s", output)
	return string(output)
}

func TestCurlReportsAFailureAndWgetItsRecovery(t *testing.T) {
	testbed.Program(t, "wget", "apt-get install wget")
	const uuid = "5f2b8c1e-7a3d-4e69-b0c4-91d2e8f6a7b3"
	s := startSite(t, "--config", "yaml:receivers::checkin::jobs: [{name: backup, uuid: "+uuid+"}]")
	assert.Equal(t, "OKOK", s.shell(`
		curl -fsS -m 60 --retry 5 $URL/backup/start
		out=$(printf 'saving to %s\ncaf\351 is full, password=hunter2hunter2' $URL; exit 3)
		curl -fsS -m 60 --retry 5 --data-raw "$out" $URL/backup/$?`))
	s.collector.Crash() // A ping that was answered OK must survive this.

	failed := s.waitFor("backup", alert.TypeFailed, alert.Firing)
	assert.Equal(t, "backup failed with exit status 3: café is full, password=[redacted]", failed.Summary)
	assert.Contains(t, failed.LatestError, "café is full")

	s.shell(`wget -q -O- $ORIGIN/` + uuid + ` | grep -x OK`)
	assert.Equal(t, failed.IncidentKey, s.waitFor("backup", alert.TypeFailed, alert.Resolved).IncidentKey)

	s.collector.Stop()
	assert.True(t, s.collector.Stores("is full"))
	for _, private := range []string{pingKey, uuid, "hunter2"} {
		assert.NotContains(t, failed.LatestError+s.collector.Log(), private)
		assert.False(t, s.collector.Stores(private), private)
	}
}

func TestATypoIsNeverSilent(t *testing.T) {
	s := startSite(t)
	assert.Equal(t, "not found 404", s.shell(`curl -sS -w ' %{http_code}' ${URL}x/backup`))
	assert.Contains(t, s.shell(`curl -sS -w ' %{http_code}' $URL/store-payout`), "requires a signed JSON check-in 401")
	assert.InDelta(t, 1, s.collector.Metric("otelcol_checkin_refusals", "status=404"), 0)

	s.shell(`curl -fsS -I "$URL/created?create=1" && curl -fsS $URL/bakcup`)
	s.waitFor("bakcup", alert.TypeUnknownJob, alert.Firing)
	assert.Len(t, s.hook.Alerts(), 1)
	assert.InDelta(t, 2, s.collector.Metric("otelcol_receiver_accepted_log_records", "receiver=checkin"), 0)
}

func TestAScriptCanSignWithOpenSSLButNotReplay(t *testing.T) {
	testbed.Program(t, "openssl", "apt-get install openssl")
	s := startSite(t)
	post := s.shell(`
		body='{"job": "store-payout", "status": "failure", "runId": "r7", "output": "the bank is closed"}'
		id=r7-failure now=$(date +%s)
		key=$(printf %s ` + secret + ` | cut -c7- | base64 -d | od -An -tx1 | tr -d ' \n')
		mac=$(printf %s "$id.$now.$body" | openssl dgst -sha256 -mac HMAC -macopt hexkey:$key -binary | base64)
		echo "curl -sS -w ' %{http_code}' -H webhook-id:$id -H webhook-timestamp:$now -H webhook-signature:v1,$mac -d '$body' $URL/store-payout/checkin"`)
	assert.Equal(t, "OK 200", s.shell(post))
	s.collector.Crash()
	assert.Contains(t, s.shell(post), "already stored 409")
	assert.Equal(t, "the bank is closed", s.waitFor("store-payout", alert.TypeFailed, alert.Firing).LatestError)
}

func TestANetworkEndpointWithoutACredentialDoesNotStart(t *testing.T) {
	t.Parallel()
	s := newSite(t, "--set=receivers.checkin.endpoint=checkins.example.invalid:8471")
	s.collector.Env = append(s.collector.Env, "JOBWATCH_PING_KEY=")
	assert.Equal(t, 1, s.collector.Launch().Wait())
	assert.Contains(t, s.collector.Log(), "is not loopback")
}

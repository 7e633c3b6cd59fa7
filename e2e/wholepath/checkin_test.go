package wholepath

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

func TestAJobThatStopsSilentlyAlertsUntilItsNextGoodRun(t *testing.T) {
	t.Parallel()
	const key = "0123456789abcdefghijkl"
	hook, address := testbed.StartWebhook(t), testbed.FreeAddress(t)
	testbed.StartCollector(t, testbed.Read(t, "examples/demo.yaml"),
		"GAME_API="+testbed.Serve(t, &sample.GameAPI{}), "ALERT_WEBHOOK="+hook.URL,
		"JOBWATCH_CHECKIN="+address, "JOBWATCH_PING_KEY="+key, "JOBWATCH_CONSOLE="+testbed.FreeAddress(t))
	run := func() {
		for _, suffix := range []string{"/start", ""} {
			assert.Equal(t, "OK", testbed.Post(t, "http://"+address+"/ping/"+key+"/leaderboard-rebuild"+suffix, "text/plain", nil))
		}
	}

	run()
	firing := hook.WaitFor(alert.TypeMissedStart, alert.Firing)
	assert.Equal(t, "arena-eu leaderboard-rebuild", firing.Game+" "+firing.Job)

	run()
	resolved := hook.WaitFor(alert.TypeMissedStart, alert.Resolved)
	assert.Equal(t, firing.IncidentKey, resolved.IncidentKey)
	assert.Greater(t, resolved.Version, firing.Version)
}

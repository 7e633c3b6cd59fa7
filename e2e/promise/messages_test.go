package promise

import (
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const externalURL = "extensions: {alert_console: {external_url: 'https://ops.example.invalid/jobwatch/'}}"

func TestEveryDestinationGetsTheIncidentsAddress(t *testing.T) {
	all := []*destination{{name: "hook", format: plain}, {name: "chat", format: chat}, {name: "stock", format: stock}}
	inWorld(t, externalURL, all, func(t *testing.T, w *world) {
		w.sendEach(serverLogs("ledger write failed"), jobFails("payout", "disk full").with(pairs{"job.every": "24h"}))
		time.Sleep(5 * time.Second)
		require.Len(t, all[0].firing(), 2)
		for _, m := range all[0].firing() {
			page := "https://ops.example.invalid/jobwatch/#/incidents/" + url.QueryEscape(m.IncidentKey)
			for _, d := range all {
				assert.Len(t, saying(page, d.firing()), 1, d.name)
			}
			assert.Len(t, saying(page+"?silence|Silence", all[1].firing()), 1)
		}
	})
}

func TestAMissedRunSaysWhereItsJobLastRan(t *testing.T) {
	hook := &destination{name: "hook", format: plain}
	inWorld(t, "{}", []*destination{hook}, func(t *testing.T, w *world) {
		w.send(checkIn("payout", "success").with(pairs{"job.every": "1h", "host.name": "node-7", "deployment.environment.name": "prod"}))
		time.Sleep(90 * time.Minute)
		assert.Len(t, saying(`"host":"node-7","environment":"prod"`, saying("job_missed_start", hook.firing())), 1)
	})
}

func TestALoggedErrorSaysWhyARunWithoutOutputFailed(t *testing.T) {
	hook := &destination{name: "hook", format: stock}
	inWorld(t, "{}", []*destination{hook}, func(t *testing.T, w *world) {
		w.sendEach(checkIn("payout", "start").with(pairs{"job.every": "24h"}), jobLogs("payout", "ledger write failed"), jobFails("payout", ""))
		time.Sleep(5 * time.Second)
		require.Len(t, hook.firing(), 2)
		for _, m := range hook.firing() {
			assert.Regexp(t, `^payout failed.*: ledger write failed$`, m.Summary)
		}
	})
}

func TestAHeadlineIsNotTakenForASecret(t *testing.T) {
	hook := &destination{name: "hook", format: plain}
	inWorld(t, "{}", []*destination{hook}, func(t *testing.T, w *world) {
		w.send(serverLogs("ledger write failed").with(pairs{"service.name": "auth-token", "game.name": ""}))
		time.Sleep(time.Second)
		require.Len(t, hook.firing(), 1)
		assert.Equal(t, "auth-token: ledger write failed", hook.firing()[0].Summary)
	})
}

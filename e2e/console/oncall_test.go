package console

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

func TestAnIncidentIsFoundTakenAndClosedFromATerminal(t *testing.T) {
	s := startSite(t)
	assert.Equal(t, "No incidents.\n", s.jobwatch(0, "incidents"))
	assert.Equal(t, "[]\n", s.jobwatch(0, "incidents", "--json"))
	s.fail("timed out", "settle", "payout")
	s.waitForDeliveries(console.Delivered, 2)
	found := decode[[]consoleapi.Incident](t, s.jobwatch(0, "incidents", "job!=settle", "game=arena-*", "--json"))
	require.Len(t, found, 1)
	key := found[0].IncidentKey
	assert.Contains(t, s.jobwatch(2, "incidents", "severty=error"), "did you mean severity")
	assert.Contains(t, s.jobwatch(2, "incidents", "--state", "open"), "must be one of firing, resolved, all")
	assert.Contains(t, s.jobwatch(0, "__complete", "ack", ""), key)

	for _, wrong := range []string{"typo", "a/b?c", "..", " "} {
		assert.Contains(t, s.jobwatch(2, "ack", wrong), "`jobwatch incidents` lists", wrong)
	}
	assert.Contains(t, s.jobwatch(2, "ack", key, "--for", "0"), "from 2s to 30d")
	assert.Contains(t, s.jobwatch(0, "ack", key+":1", "--for", "2h", "--by", "kim", "-m", "on it"), key+" is acknowledged by kim until")
	taken := s.hook.WaitForAlerts(3)[2]
	assert.Equal(t, []string{key, "kim", "on it"}, []string{taken.IncidentKey, taken.By, taken.Comment})
	assert.WithinDuration(t, time.Now().Add(2*time.Hour), taken.AcknowledgedUntil, time.Minute)

	s.Crash()
	assert.Contains(t, s.jobwatch(0, "incidents", "job=payout"), "kim has it for 1h5")
	assert.Contains(t, s.jobwatch(0, "why", key), "kim has acknowledged it: on it")
	assert.Contains(t, s.jobwatch(0, "unack", key), "is not acknowledged")
	closed := decode[consoleapi.ActedOn](t, s.jobwatch(0, "resolve", key, "--by", "kim", "--json"))
	assert.Equal(t, alert.Resolved, closed.Status)
	assert.Contains(t, s.jobwatch(0, "resolve", key, "--fixed"), "marked fixed")
	assert.Contains(t, s.jobwatch(0, "incidents", "--state", "resolved"), "resolved by kim")
	assert.Contains(t, s.jobwatch(2, "ack", key), "has resolved")
}

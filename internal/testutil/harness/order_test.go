package harness

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

func message(incident string, version int64, status alert.Status) alert.Alert {
	return alert.Alert{Type: incident, IncidentKey: incident, Version: version, Status: status}
}

func TestAnAlertMustFollowFromItsIncidentsHistory(t *testing.T) {
	h := newHistory(false)
	require.ErrorContains(t, h.add(message("a", 2, alert.Resolved), false), "follows version 0")
	require.ErrorContains(t, h.add(message("a", 1, alert.Resolved), false), "never fired")
	require.NoError(t, h.add(message("a", 1, alert.Firing), false))
	require.ErrorContains(t, h.add(message("a", 3, alert.Firing), false), "follows version 1")
	require.ErrorContains(t, h.add(message("a", 1, alert.Firing), false), "is repeated")
	require.NoError(t, h.add(message("a", 1, alert.Firing), true))
	require.ErrorContains(t, h.add(message("a", 1, alert.Resolved), true), "is repeated as")
	require.NoError(t, h.add(message("a", 2, alert.Resolved), false))
	require.ErrorContains(t, h.add(message("a", 3, alert.Firing), false), "follows the incident's resolve")
}

func TestOrderMattersOnlyWithinAnIncident(t *testing.T) {
	alerts := []alert.Alert{message("a", 1, alert.Firing), message("a", 2, alert.Resolved), message("b", 1, alert.Firing)}
	assert.NoError(t, match([]string{"b firing 0", "a firing 0", "a resolved 0"}, alerts))
	assert.ErrorContains(t, match([]string{"a resolved 0", "a firing 0", "b firing 0"}, alerts), "another order")
	assert.Error(t, match([]string{"a firing 0", "a resolved 0"}, alerts))
}

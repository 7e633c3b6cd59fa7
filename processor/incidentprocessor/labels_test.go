package incidentprocessor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/testutil/configtest"
	"github.com/jobwatch/jobwatch/internal/testutil/harness"
)

const labelled = playerKey + "rules: [{labels: {team: platform, owner: ops@example.invalid}, label_attributes: [team]}]"

func TestARecordsLabelPartsItsGroupAndOverridesTheRules(t *testing.T) {
	for _, throughAgent := range []bool{false, true} {
		run(t, labelled, func(t *testing.T, gateway *harness.Harness) {
			first := gateway
			if throughAgent {
				first = (&network{gateway: gateway.Component}).agent(t, 1, labelled)
			}
			first.Send(failure(), failure("team", "economy"), failure("team", "economy"), failure("team", "lead@example.invalid"))
			counts := map[string]int64{}
			for _, a := range gateway.After(time.Second, firing+"1", firing+"2", firing+"1") {
				counts[a.Labels["team"]] = a.Count
				assert.Equal(t, "[email]", a.Labels["owner"])
			}
			assert.Equal(t, map[string]int64{"platform": 1, "economy": 2, "[email]": 1}, counts)
		})
	}
}

func TestAddingLabelsKeepsTheIncidentsOfRecordsThatLackThem(t *testing.T) {
	run(t, playerKey, func(t *testing.T, h *harness.Harness) {
		h.Send(failure())
		before := h.Expect(firing + "1")[0]
		h.Config = labelled
		h.Restart(time.Second)
		h.Send(failure())
		after := h.After(31*time.Minute, resolved+"2")[0]
		assert.Equal(t, before.IncidentKey, after.IncidentKey)
		assert.Equal(t, "platform", after.Labels["team"])
	})
}

func TestAnAgentThatLacksALabelAttributeIsReported(t *testing.T) {
	run(t, labelled, func(t *testing.T, gateway *harness.Harness) {
		(&network{gateway: gateway.Component}).agent(t, 1, playerKey).Send(failure("team", "economy"))
		gateway.After(time.Second, firing+"1", "fleet_rule_mismatch firing 1")
	})
}

func TestBadLabelsAreRefused(t *testing.T) {
	for rule, want := range map[string]string{
		`{labels: {team: ""}}`:              `the value of "team" must each have 1 to`,
		"{label_attributes: [error.class]}": "put it in group_by",
	} {
		assert.ErrorContains(t, configtest.Load(NewFactory().CreateDefaultConfig(), "rules: ["+rule+"]"), want)
	}
}

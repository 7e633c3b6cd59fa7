package incidentprocessor

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/testutil/harness"
)

func TestAChangeOfRedactionKeepsOpenIncidents(t *testing.T) {
	const rules = "rules: [{name: broken, group_by: [detail]}]\n"
	run(t, rules, func(t *testing.T, r *harness.Harness) {
		fail := func() { r.Send(failure("detail", "ORDER-7"), failure("detail", "203.0.113.9")) }
		fail()
		keys := func() (keys []string) {
			for _, incident := range incidents(r, "firing").Items {
				keys = append(keys, incident.GroupKey)
			}
			return keys
		}
		before := keys()
		assert.Len(t, before, 2)
		r.Alerts()

		r.Config = rules + `redaction: {patterns: ['ORDER-\d+'], keep: ['203\.0\.113\.9']}`
		r.Restart(0)
		fail()
		assert.Empty(t, r.Alerts())
		assert.ElementsMatch(t, before, keys())
	})
}

package silence_test

import (
	"testing"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/silence"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

var noon = time.Date(2026, 10, 18, 12, 0, 0, 0, time.UTC)

func TestASilenceCoversAnAlertThatMatchesAllItsFieldsAndLabels(t *testing.T) {
	type match = map[string]string
	a := alert.Alert{
		Job: "jobs/settle[1]", Game: "arena-eu", Count: 7, NodeNames: []string{"node-3"}, ScheduledAt: noon,
		Labels: match{"team": "economy", "job": "label"},
	}
	covers := func(m match) bool { return silence.List{{Match: m}}.Cover(a) }
	for _, m := range []match{
		{"game": "arena-eu"}, {"GAME": "arena-*"}, {"job": "*settle[1]"}, {"count": "7"}, {"nodeNames": "node-3"},
		{"scheduledAt": "2026-10-18T*"}, {"team": "economy", "game": "*"}, {"labels.job": "label"}, {"deployment": ""},
	} {
		assert.True(t, covers(m), m)
	}
	for _, m := range []match{
		{"game": "arena"}, {"game": "arena-e?"}, {"job": "jobs/settle1"}, {"job": "label"}, {"job": `\`},
		{"game": "arena-eu", "team": "social"}, {"region": "eu"}, {"firstSeen": "0*"}, {"deployment": "*"}, {"gmae": "**"},
	} {
		assert.False(t, covers(m), m)
	}
}

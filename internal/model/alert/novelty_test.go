package alert

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestNoveltyInWords(t *testing.T) {
	before := time.Date(2026, 10, 2, 12, 0, 0, 0, time.UTC)
	for want, a := range map[string]Alert{
		"New":                 {Novelty: New},
		"New in 2026.10.18-4": {Novelty: New, FirstDeployment: "2026.10.18-4", Deployment: "2026.10.18-5"},
		"Seen before, but held back or less severe": {Novelty: New, Severity: Critical, PreviousAt: before},
		"Back after it was marked fixed":            {Novelty: Regressed},
		"Back in v2 after it was marked fixed":      {Novelty: Regressed, FirstDeployment: "v1", Deployment: "v2"},
		"Last seen on 2026-10-02":                   {Novelty: Recurring, TimesThisWeek: 1, PreviousAt: before},
		"2nd time this week":                        {Novelty: Recurring, TimesThisWeek: 2},
		"5th time this week":                        {Novelty: Recurring, TimesThisWeek: 5},
		"21st time this week":                       {Novelty: Recurring, TimesThisWeek: 21},
		"113th time this week":                      {Novelty: Recurring, TimesThisWeek: 113},
	} {
		a.KnownSince = before
		assert.Equal(t, want, a.NoveltyText())
	}
	assert.Empty(t, Alert{Type: "digest", Novelty: New}.NoveltyText())
}

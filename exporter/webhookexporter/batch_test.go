package webhookexporter

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/engine/routing"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

func TestExportersShareABatchOnlyIfTheyShareTheirRulesAndItCannotChange(t *testing.T) {
	var pool redact.Pool
	last := new(lastBatch)
	first, second := &webhookExporter{redactor: pool.Redactor(), last: last}, &webhookExporter{redactor: pool.Redactor(), last: last}
	stricter := &webhookExporter{redactor: redact.New(redact.Config{Patterns: []string{"guild-[a-z]+"}}), last: last}
	logs := routing.Batch(saying(firing("payout"), "guild-owls is locked"))
	assert.NotSame(t, &first.readBatch(logs)[0], &second.readBatch(logs)[0])

	logs.MarkReadOnly()
	assert.Same(t, &first.readBatch(logs)[0], &second.readBatch(logs)[0])
	assert.Equal(t, "[redacted] is locked", stricter.readBatch(logs)[0].arrival.Alert.LatestError)
	assert.Equal(t, "backup", stricter.readBatch(routing.Batch(firing("backup")))[0].arrival.Alert.Job)
}

package backtest

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

func TestALargeDocumentIsCutBetweenRecords(t *testing.T) {
	resource := func(game string) string {
		return `"resource": {"attributes": [{"key": "game.name", "value": {"stringValue": "` + game + `"}}]}`
	}
	scope := func(name string) string {
		return `{"scope": {"name": "` + name + `"}, "logRecords": [{"eventName": "1"}, {"eventName": "2"}], "schemaUrl": "u"}`
	}
	split := func(document string) (got []string, pieces int, err error) {
		s := splitter{stream: jsontext.NewDecoder(strings.NewReader(document)), size: 1}
		err = s.split(func(piece []byte) error {
			logs, err := new(plog.JSONUnmarshaler).UnmarshalLogs(piece)
			require.NoError(t, err, "%s", piece)
			for r := range record.All(logs) {
				got = append(got, r.Text(record.Game)+r.ScopeLogs.Scope().Name()+r.EventName())
			}
			pieces++
			return nil
		})
		return got, pieces, err
	}

	got, pieces, err := split(`{"resourceLogs": [{` + resource("A") + `, "scopeLogs": [` + scope("x") + `,` + scope("y") + `]},
		{` + resource("B") + `, "scope_logs": [` + scope("z") + `]}]}`)
	require.NoError(t, err)
	assert.Equal(t, []string{"Ax1", "Ax2", "Ay1", "Ay2", "Bz1", "Bz2"}, got)
	assert.Equal(t, 6, pieces)

	_, _, err = split(`{"resourceLogs": [{"scopeLogs": [` + scope("x") + `], ` + resource("A") + `}]}`)
	assert.ErrorContains(t, err, "each resource must come before its scopeLogs")
}

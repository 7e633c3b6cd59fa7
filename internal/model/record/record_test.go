package record

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
)

func newRecord(t *testing.T, resource, attributes map[string]any) Record {
	r := New()
	require.NoError(t, r.Resource.FromRaw(resource))
	require.NoError(t, r.Log.Attributes().FromRaw(attributes))
	return r
}

func TestTheRecordOutranksItsResource(t *testing.T) {
	r := newRecord(t, map[string]any{Game: "arena", Job: "outer"}, map[string]any{Job: "inner"})
	assert.Equal(t, []string{"arena", "inner", ""}, []string{r.Text(Game), r.Text(Job), r.Text(Host)})
}

func TestEachMeaningHasAFallback(t *testing.T) {
	arrival := time.Unix(3, 0).UTC()
	r := newRecord(t, nil, map[string]any{ExceptionType: "IOError", ExceptionMessage: "closed", "event.name": "old"})
	r.Log.SetSeverityText("Severe")
	meanings := func() []any { return []any{r.ErrorClass(), r.Message(), r.EventName(), r.Severity(), r.Time(arrival)} }
	assert.Equal(t, []any{"IOError", "closed", "old", plog.SeverityNumberError, arrival}, meanings())

	r.Log.SetObservedTimestamp(2e9)
	assert.Equal(t, time.Unix(2, 0).UTC(), r.Time(arrival))

	r.Log.Attributes().PutStr(ErrorType, "Timeout")
	r.Log.Body().SetStr("slow")
	r.Log.SetEventName("new")
	r.Log.SetSeverityNumber(plog.SeverityNumberWarn)
	r.Log.SetTimestamp(1e9)
	assert.Equal(t, []any{"Timeout", "slow: closed", "new", plog.SeverityNumberWarn, time.Unix(1, 0).UTC()}, meanings())
}

func TestLevelNamesAreReadAsPeopleWriteThem(t *testing.T) {
	for name, want := range map[string]plog.SeverityNumber{
		"ERROR": plog.SeverityNumberError, " Error\r": plog.SeverityNumberError, "ERROR2": plog.SeverityNumberError,
		"crit": plog.SeverityNumberFatal, "Warning": plog.SeverityNumberWarn, "terror": 0, "": 0,
	} {
		assert.Equal(t, want, ParseSeverity(name), name)
	}
}

func TestAFieldOfTheWrongFormIsNamedWithoutItsValueAndTheRestAreRead(t *testing.T) {
	var count int64
	var at time.Time
	var job string
	r := newRecord(t, nil, map[string]any{"count": "hunter2", "at": "noon", Job: "payout"})
	err := r.ReadFields([]Field{{"count", &count}, {"at", &at}, {Job, &job}})
	require.EqualError(t, err, "attribute count must be a whole number\nattribute at must be an RFC 3339 time between the years 1678 and 2261")
	assert.Equal(t, "payout", job)
}

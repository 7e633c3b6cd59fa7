package alert

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

// full returns an alert with a value in every field, so that a new field is tested without being listed.
func full() Alert {
	var a Alert
	for field, value := range reflect.ValueOf(&a).Elem().Fields() {
		switch p := value.Addr().Interface().(type) {
		case *int64:
			*p = 7
		case *time.Time:
			*p = time.Date(2026, 10, 18, 12, 0, 4, 5, time.UTC)
		case *[]string:
			*p = []string{"a", "b"}
		case *map[string]string:
			*p = map[string]string{"team": "payments"}
		case *bool:
			*p = true
		default:
			value.SetString(field.Name)
		}
	}
	a.Status, a.Pseudonyms = Firing, nil // Those do not leave their component.
	return a
}

func asRecord(a Alert) record.Record {
	r := record.New()
	a.CopyTo(r.Log)
	return r
}

func TestSurvivesAsALogRecord(t *testing.T) {
	r := asRecord(full())
	assert.True(t, Is(r))
	read, err := FromRecord(r)
	require.NoError(t, err)
	assert.Equal(t, full(), read)
}

func TestEachPayloadFieldIsAnAttributeOfTheSameName(t *testing.T) {
	attributes := asRecord(full()).Log.Attributes().AsRaw()
	assert.Equal(t, "IncidentKey:7", attributes[record.UID])
	delete(attributes, record.UID)
	payload, err := json.Marshal(full())
	require.NoError(t, err)
	fromAttributes, err := json.Marshal(attributes)
	require.NoError(t, err)
	assert.JSONEq(t, string(payload), string(fromAttributes))
}

func TestARecordWithoutAKeyIsNoAlert(t *testing.T) {
	_, err := FromRecord(asRecord(Alert{Type: "t", Status: Firing, Version: 1}))
	assert.ErrorContains(t, err, "incidentKey")
}

func TestGroupKeysKeepTheirPartsApart(t *testing.T) {
	assert.NotEqual(t, GroupKey("1", "23"), GroupKey("12", "3"))
}

func TestAConfiguredSeverityHasManySpellings(t *testing.T) {
	var s Severity
	for text, want := range map[string]Severity{"FATAL": Critical, "Error": Error, "warn": Warning, "info": Info} {
		require.NoError(t, s.UnmarshalText([]byte(text)))
		assert.Equal(t, want, s)
	}
	assert.EqualError(t, s.UnmarshalText([]byte("high")), `"high" is not one of critical, error, warning and info`)
}

package counting

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

// usual has the attributes that the default rule reads of every record.
type usual struct {
	service, environment, game, job, errorType, exceptionType, fingerprint, player string
}

func (u *usual) take(attributes pcommon.Map, playerAttribute string) {
	for key, value := range attributes.All() {
		if key == playerAttribute {
			u.player = record.TextOf(value)
		}
		switch key {
		case record.Service:
			u.service = record.TextOf(value)
		case record.Environment:
			u.environment = record.TextOf(value)
		case record.Game:
			u.game = record.TextOf(value)
		case record.Job:
			u.job = record.TextOf(value)
		case record.ErrorType:
			u.errorType = record.TextOf(value)
		case record.ExceptionType:
			u.exceptionType = record.TextOf(value)
		case record.Fingerprint:
			u.fingerprint = record.TextOf(value)
		}
	}
}

// attributes reads the current record's in one pass, and those of a resource once for all its records.
type attributes struct {
	usual
	resource   pcommon.Map
	ofResource usual
}

func (a *attributes) read(r record.Record, playerAttribute string) {
	if r.Resource != a.resource {
		a.resource, a.ofResource = r.Resource, usual{environment: record.EnvironmentOf(r.Resource)}
		a.ofResource.take(r.Resource, playerAttribute)
	}
	a.usual = a.ofResource
	a.take(r.Log.Attributes(), playerAttribute)
}

// groupValue returns the text of a group_by key, and whether the record's fingerprint is part of it.
func (a *attributes) groupValue(r record.Record, key string) (text string, withFingerprint bool) {
	switch key {
	case KeyFingerprint:
		return "", true
	case keyClass:
		if a.errorType != "" {
			return a.errorType, false
		}
		if a.fingerprint != "" {
			return "", true // The sender may mean it to join several types.
		}
		// A language's own type, such as Error, says too little to group by.
		return a.exceptionType, true
	case record.Service:
		return a.service, false
	case record.Environment:
		return a.environment, false
	case record.Game:
		return a.game, false
	case record.Job:
		return a.job, false
	}
	return r.Text(key), false
}

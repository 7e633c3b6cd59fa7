package heartbeat

import (
	"cmp"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

// place is where a job last checked in from. A missed run has no check-in of its own, and must still
// meet the routes that the job's failures meet. Its text is redacted.
type place struct {
	Host        string `cbor:"1,keyasint,omitempty"`
	Environment string `cbor:"2,keyasint,omitempty"`
}

func (w *Watch) notePlace(inst *instance, in *arrival) {
	p := &inst.Place
	if in.Host != "" && in.Host != p.Host {
		p.Host = w.redactor.ForLabels(in.record).Attribute(record.Host, in.Host)
	}
	environment := cmp.Or(in.record.Text(record.Environment), record.EnvironmentOf(in.record.Resource))
	if environment != "" && environment != p.Environment {
		p.Environment = w.redactor.Attribute(record.Environment, environment)
	}
}

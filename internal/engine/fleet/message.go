package fleet

import (
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
)

// Message is one thing that the incident processor emits. A gateway emits only alerts.
type Message struct {
	Alert   *alert.Alert     `cbor:"alert,omitempty"`
	CheckIn *checkin.CheckIn `cbor:"checkIn,omitempty"`
	// Report is an encoded report.
	Report []byte `cbor:"report,omitempty"`
}

// Outlet takes the processor's messages.
type Outlet interface {
	Add(Message)
	// Waiting reports whether a message of the stream has yet to be accepted.
	Waiting(stream string) bool
}

const reportStream = "reports"

// Stream implements pending.Message.
func (m Message) Stream() string {
	switch {
	case m.Alert != nil:
		return m.Alert.Stream()
	case m.CheckIn != nil:
		return m.CheckIn.Stream()
	}
	return reportStream
}

// CopyTo implements pending.Message.
func (m Message) CopyTo(log plog.LogRecord) {
	switch {
	case m.Alert != nil:
		m.Alert.CopyTo(log)
	case m.CheckIn != nil:
		m.CheckIn.CopyTo(log)
	default:
		log.SetEventName(ReportEventName)
		log.Body().SetEmptyBytes().FromRaw(m.Report)
	}
}

package fleet

import (
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/durable/annex"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// Message is one thing that the incident processor emits. A gateway emits only alerts.
type Message struct {
	Alert   *alert.Alert     `cbor:"alert,omitempty"`
	CheckIn *checkin.CheckIn `cbor:"checkIn,omitempty"`
	// Report is an encoded report.
	Report []byte `cbor:"report,omitempty"`
	// Text is the alert's error or the check-in's output, if those have been cut while it waits. Size is its length.
	Text annex.Text `cbor:"text,omitzero"`
	Size int        `cbor:"size,omitempty"`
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

// maxShortened is what a message keeps of its text, and is sent with if storage fails to read the whole.
const maxShortened = 160

// Shortened implements pending.Wordy.
func (m Message) Shortened(texts *annex.Annex) Message {
	if text := m.ownText(); len(*text) > maxShortened {
		texts.Write(&m.Text, *text)
		m.Size, *text = len(*text), redact.Excerpt(*text, maxShortened)
	}
	return m
}

// Whole implements pending.Wordy.
func (m Message) Whole(texts *annex.Annex) Message {
	if whole := texts.Read(m.Text); whole != "" {
		text := m.ownText()
		*text, m.Text = whole, annex.Text{}
	}
	return m
}

// Texts implements pending.Wordy.
func (m Message) Texts() []annex.Text { return []annex.Text{m.Text} }

// TextSize implements pending.Wordy.
func (m Message) TextSize() int { return max(m.Size, len(*m.ownText())) }

// ownText returns the message's long text, in a copy of its alert or check-in that may be changed.
func (m *Message) ownText() *string {
	switch {
	case m.Alert != nil:
		m.Alert = new(*m.Alert)
		return &m.Alert.LatestError
	case m.CheckIn != nil:
		m.CheckIn = new(*m.CheckIn)
		return &m.CheckIn.Output
	}
	return new("")
}

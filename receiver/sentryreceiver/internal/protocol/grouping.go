package protocol

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/jobwatch/jobwatch/internal/text/fingerprint"
)

// name returns what all occurrences of the event's fault share. For a bare message that is "", which leaves
// it to be grouped with the same text from any other source.
func (e *event) name(message string) string {
	parts := e.fingerprint
	if len(parts) == 0 {
		if len(e.exceptions) == 0 {
			return ""
		}
		parts = []string{"{{ default }}"}
	}
	var all []byte
	usual := e.usualName(message)
	for _, part := range parts {
		// Joined as they are, ("1", "23") and ("12", "3") would be one fault.
		value := e.expand(part, usual)
		all = binary.BigEndian.AppendUint64(all, xxhash.Sum64String(value))
	}
	return fingerprint.Format(fingerprint.Sum(all))
}

// usualName has the message, and the type, value and frames of each exception, without what varies.
func (e *event) usualName(message string) string {
	name := fingerprint.Append(nil, message, e.trace)
	for _, x := range e.exceptions {
		name = append(append(append(name, '\n'), x.class...), '\n')
		name = fingerprint.Append(name, x.value, "")
		frames := make([]fingerprint.Frame, len(x.frames))
		for i, f := range x.frames {
			frames[i] = f.Frame
		}
		name = fingerprint.AppendFrames(name, frames)
		if x.class == nativeCrash {
			// Every build aborts at the same place in the C library, and a new build's abort may be a new fault.
			name = append(append(name, '\n'), e.release...)
		}
	}
	return string(name)
}

// expand returns a part of the SDK's fingerprint, or what it stands for. A variable that has no value here
// stands for the usual name, and so never joins faults that the sender meant to keep apart.
func (e *event) expand(part, usual string) string {
	variable, found := cutVariable(part)
	if !found {
		return part
	}
	if key, ok := strings.CutPrefix(variable, "tags."); ok {
		if i := slices.IndexFunc(e.tags, func(t tag) bool { return t.key == key }); i >= 0 {
			return e.tags[i].value
		}
	}
	switch {
	case variable == "transaction" && e.transaction != "":
		return e.transaction
	case variable == "logger" && e.logger != "":
		return e.logger
	case variable == "level":
		return e.level.String()
	case (variable == "type" || variable == "error.type") && len(e.exceptions) > 0:
		return e.exceptions[0].class
	}
	return usual
}

func cutVariable(part string) (name string, found bool) {
	name, opened := strings.CutPrefix(part, "{{")
	name, closed := strings.CutSuffix(name, "}}")
	return strings.TrimSpace(name), opened && closed
}

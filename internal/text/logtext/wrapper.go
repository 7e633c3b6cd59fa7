package logtext

import (
	"strings"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

// dockerPiece is the least length of a line that Docker has split. It splits at 16 KiB.
const dockerPiece = 16_000

// A wrapper is what a container runtime or a system log puts around a program's line.
type wrapper struct {
	// format is empty for a line that has no wrapper.
	format string
	// source tells apart the writers whose lines are mixed in one file.
	source        string
	host, service string
	stamp         stamp
	// severity counts only for a record that shows none, since a wrapper gives all output the same.
	severity plog.SeverityNumber
	// partial means that the source's next line is the rest of this one.
	partial bool
}

// unwrapText returns the line inside one of CRI, syslog or Compose, or else the line itself.
func (w *wrapper) unwrapText(text string) string {
	switch {
	case at(text, 10) == 'T' && text[4] == '-':
		if inner, ok := w.readCRI(text); ok {
			return inner
		}
	case at(text, 0) == '<', at(text, 3) == ' ' && at(text, 9) == ':':
	case is(at(text, 0), lower):
		return w.unwrapCompose(text)
	default:
		return text
	}
	if inner, ok := w.readSyslog(text); ok {
		return inner
	}
	*w = wrapper{}
	return text
}

// unwrapCompose reads `arena-1  | text`, as Docker Compose prints it.
func (w *wrapper) unwrapCompose(text string) string {
	name := text[:indexFrom(text, 0, ' ')]
	bar := skip(text, len(name), space)
	service := strings.TrimRight(name, "0123456789")
	if at(text, bar) != '|' || service == name || !strings.HasSuffix(service, "-") {
		return text
	}
	w.format, w.source, w.service = "compose", name, strings.TrimSuffix(service, "-")
	return text[skipOne(text, bar+1, ' '):]
}

// readCRI reads `2027-01-04T10:00:00.000000000Z stderr F text`.
func (w *wrapper) readCRI(text string) (string, bool) {
	rest := text[min(indexFrom(text, 0, ' ')+1, len(text)):]
	if !strings.HasPrefix(rest, "stdout ") && !strings.HasPrefix(rest, "stderr ") {
		return "", false
	}
	tag, inner, _ := strings.Cut(rest[len("stdout "):], " ")
	if tag != "F" && tag != "P" || w.stamp.read(text, 0) < 0 {
		return "", false
	}
	w.format, w.source, w.partial = "cri", rest[:len("stdout")], tag == "P"
	return inner, true
}

// syslogEscapes undoes what rsyslog makes of control characters.
var syslogEscapes = strings.NewReplacer("#011", "\t", "#012", "\n", "#015", "", "#033", "\x1b")

// readSyslog reads RFC 5424, RFC 3164, and what rsyslog and journalctl write.
func (w *wrapper) readSyslog(text string) (string, bool) {
	w.format = "syslog"
	priority, end := number(text, 1, 1, 3)
	if text[0] == '<' && at(text, end) == '>' {
		w.severity, text = syslogLevels[priority%len(syslogLevels)], text[end+1:]
	}
	if rest, ok := strings.CutPrefix(text, "1 "); ok {
		return w.readRFC5424(rest), true
	}
	prioritised := w.severity != unknown
	end = w.stamp.read(text, 0)
	if at(text, end) != ' ' {
		return text, prioritised
	}
	host, rest, _ := strings.Cut(text[end+1:], " ")
	tag, inner, _ := strings.Cut(rest, " ")
	if prioritised && strings.HasSuffix(host, ":") { // A local socket's messages name no host.
		host, tag, inner = "", host, rest
	}
	service, _, hasProcess := strings.Cut(strings.TrimSuffix(tag, ":"), "[")
	// After a logger's own time, two words and a colon are common. rsyslog's time is this long.
	likely := prioritised || hasProcess || text[3] == ' ' || end == len("2027-01-04T10:00:00.000000+00:00")
	if !likely || !strings.HasSuffix(tag, ":") || !isSyslogName(host) || !isSyslogName(service) || isException(service) {
		return text, prioritised
	}
	w.source, w.host, w.service = text[end+1:len(text)-len(inner)], host, service
	w.source = strings.TrimSuffix(w.source, " ")
	if strings.Contains(inner, "#0") {
		inner = clean(syslogEscapes.Replace(inner))
	}
	return inner, true
}

func isSyslogName(name string) bool {
	return !strings.ContainsAny(name, "[]:|=\t") && record.ParseSeverity(name) == unknown
}

// readRFC5424 reads what follows the version: time, host, program, process, type, data and text.
func (w *wrapper) readRFC5424(text string) string {
	var parts [5]string
	rest := text
	for i := range parts {
		parts[i], rest, _ = strings.Cut(rest, " ")
	}
	w.stamp.read(parts[0], 0)
	w.host, w.service = strings.TrimPrefix(parts[1], "-"), strings.TrimPrefix(parts[2], "-")
	w.source = strings.TrimSuffix(text[len(parts[0]):len(text)-len(rest)], " ")
	i := skipOne(rest, 0, '-')
	for at(rest, i) == '[' {
		i = valueEnd(rest, i)
	}
	return strings.TrimPrefix(rest[skipOne(rest, i, ' '):], "\uFEFF")
}

// unwrapJSON returns the line inside one of Docker or journald, whose fields have been read.
func (w *wrapper) unwrapJSON(f *fields) (inner string, ok bool) {
	switch {
	case f.has(levelField):
		return "", false
	case f.has(journalField):
		w.format, w.source, w.severity = "journald", f.text(processField), Level("", f.text(priorityField))
		inner = f.text(journalField)
	case f.has(dockerField) && !f.has(messageField):
		w.format, w.source = "docker", f.text(streamField)
		// Without the escape that ends every line, most need no copy.
		raw := f.values[dockerField].raw
		if content, ended := strings.CutSuffix(raw, `\n"`); ended && at(content, 0) == '"' && strings.IndexByte(content, '\\') < 0 {
			inner = content[1:]
		} else {
			inner = f.text(dockerField)
			w.partial = len(inner) >= dockerPiece && !strings.HasSuffix(inner, "\n")
		}
	default:
		return "", false
	}
	w.host, w.service = f.text(hostField), f.text(serviceField)
	w.stamp = stampOf(f.text(timeField))
	return inner, true
}

package logtext

import (
	"encoding/json"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/collector/pdata/plog"
)

// fields has what was found in one line of JSON or logfmt.
type fields struct {
	schema   *schema
	values   []value // by meaning
	severity plog.SeverityNumber
}

type value struct {
	// raw is as the line has it, with any quotes.
	raw  string
	rank rank
}

func newFields(s *schema) fields { return fields{schema: s, values: make([]value, len(s.attributes))} }

func (f *fields) reset() {
	clear(f.values)
	f.severity = unknown
}

func (f *fields) has(m meaning) bool { return f.values[m].rank > 0 }

// set keeps the best value of each meaning. Of two under one name, the first is the logger's own.
func (f *fields) set(n *node, raw string) {
	switch raw {
	case "", "null", "false", "<nil>", "nil":
		return
	case `""`:
		if n.name != "MESSAGE" { // journald's blank lines are part of a trace.
			return
		}
	}
	for _, t := range n.targets {
		if t.meaning == levelField {
			f.setLevel(t, raw)
		} else if t.rank > f.values[t.meaning].rank && t.accepts(raw) {
			f.values[t.meaning] = value{raw, t.rank}
		}
	}
}

// accepts keeps a usual name from taking a value that was not meant, such as `"error": 0` or a whole job.
func (t target) accepts(raw string) bool {
	switch c := raw[0]; {
	case t.rank > usualRank, c == '"':
		return true
	case c == '[':
		return t.meaning == journalField || t.meaning == stackField && at(raw, 1) == '"'
	case c == '{':
		return t.meaning == messageField
	}
	return t.meaning != causeField && t.meaning != stackField || !is(raw[0], digit) && raw != "true"
}

func (f *fields) setLevel(t target, raw string) {
	text := strings.Trim(raw, `"`)
	if t.rank <= usualRank && is(at(text, 0), digit) {
		t.rank -= usualRank - numberRank
	}
	if t.rank <= f.values[levelField].rank {
		return
	}
	if severity := Level(t.path, text); severity != unknown {
		f.values[levelField], f.severity = value{raw, t.rank}, severity
	}
}

// text returns a value without its quotes and escapes, or "".
func (f *fields) text(m meaning) string {
	raw := f.values[m].raw
	switch at(raw, 0) {
	case '"':
		return unquote(raw)
	case '[':
		return listText(raw)
	}
	return raw
}

// unquote takes a string whose end may have been cut off.
func unquote(raw string) string {
	content := strings.TrimSuffix(raw[1:], `"`)
	if strings.IndexByte(content, '\\') < 0 {
		return content
	}
	var buffer [256]byte
	text, err := jsontext.AppendUnquote(buffer[:0], raw)
	if err != nil {
		return leniently.Replace(content)
	}
	return clean(string(text))
}

// leniently reads the escapes that matter in a string that is not valid JSON.
var leniently = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n", `\t`, "\t")

func clean(text string) string {
	if isClean(text) {
		return text
	}
	return cleaned(text)
}

// listText reads a list of lines, or of bytes: so journald writes a message that has colours.
func listText(raw string) string {
	var bytes []byte
	if json.Unmarshal([]byte(raw), &bytes) == nil {
		return clean(string(bytes))
	}
	var lines []string
	if json.Unmarshal([]byte(raw), &lines) == nil {
		return clean(strings.Join(lines, "\n"))
	}
	return raw
}

// readLogfmt reports whether the text is pairs of key=value, with a level or a message among them.
func (f *fields) readLogfmt(text string) bool {
	f.reset()
	for i := 0; i < len(text); i = skip(text, i, space) {
		end := indexFrom(text, i, ' ')
		key, _, paired := strings.Cut(text[i:end], "=")
		if !paired {
			break
		}
		start := i + len(key) + 1
		if at(text, start) == '"' {
			end = stringEnd(text, start)
		}
		i = end
		// No logger writes a level as a number here, and games do write `player=ann level=3`.
		if n := f.schema.root.child(key); n != nil && (!is(at(text, start), digit) || !n.isUsualLevel()) {
			f.set(n, text[start:end])
		}
		if rest := skip(text, i, space); rest < len(text) && !strings.Contains(text[rest:indexFrom(text, rest, ' ')], "=") {
			// Words follow, so the message is not in its field alone.
			f.values[messageField] = value{}
		}
	}
	return f.has(levelField) || f.has(messageField) && f.has(timeField)
}

func (n *node) isUsualLevel() bool {
	return len(n.targets) == 1 && n.targets[0].meaning == levelField && n.targets[0].rank <= usualRank
}

package logtext

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

const (
	// maxLanes is how many writers of one file can be in the middle of a record at once.
	maxLanes = 8
	// A record whose writer is quiet ends after this many lines of other writers.
	maxInterruption = 200
	// maxUnsettled bounds the bytes since the last checkpoint, and so how long a record can go on.
	maxUnsettled = 4 << 20
)

// A lane has what is unfinished of one writer's lines.
type lane struct {
	source string
	entry  entry
	isOpen bool
	// pieces is the start of a line that its wrapper has split.
	pieces     []byte
	piecesSpan span
	wrapper    wrapper
	// interruption counts the lines of other writers since this one's last, which came at lastSecond.
	interruption int
	lastSecond   uint8
}

func (n *lane) isIdle() bool { return !n.isOpen && n.piecesSpan.lines == 0 }

// A Joiner makes records of lines that someone else has split.
type Joiner struct {
	parser   *Parser
	yield    func(*Record)
	calendar calendar
	usual    usualHeaders
	// keepsAll means that Options.MinSeverity is ignored.
	keepsAll bool
	// depth counts the messages in JSON that this text is inside.
	depth int

	lanes []*lane
	// settled is where the earliest unfinished record, and any that overlaps it, begins.
	settled int64
	// latest is where the current line begins.
	latest int64

	// Scratch space, so that a line allocates nothing.
	line    line
	wrapper wrapper
	fields  fields
	record  Record

	format, wrapperFormat string
	lines, leveled, cut   int64
}

// NewJoiner returns a joiner that calls yield with a record that is valid only during the call.
func (p *Parser) NewJoiner(yield func(*Record)) *Joiner {
	return &Joiner{parser: p, yield: yield, calendar: calendar{zone: p.zone}, fields: newFields(p.schema)}
}

// Add reads a line, whose number counts as its offset. The time completes one that lacks a date or a year.
func (j *Joiner) Add(text string, number int64, now time.Time) {
	j.calendar.near = now
	j.add(clean(text[:min(len(text), MaxLine)]), number, number+1)
}

// Flush yields every unfinished record.
func (j *Joiner) Flush() {
	for _, n := range j.lanes {
		j.finish(n)
	}
}

// release lets go of the text that the scratch space points into, which a quiet file would keep for long.
func (j *Joiner) release() {
	j.lanes, j.line, j.wrapper, j.record = nil, line{}, wrapper{}, Record{}
	j.fields.reset()
}

func (j *Joiner) isIdle() bool {
	return !slices.ContainsFunc(j.lanes, func(n *lane) bool { return !n.isIdle() })
}

func (j *Joiner) add(text string, start, end int64) {
	if start-j.settled > maxUnsettled {
		j.Flush()
	}
	j.latest = start
	w, s := &j.wrapper, span{start, end, 1}
	*w = wrapper{}
	// Files that were joined keep their byte-order marks, and so do the lines that shippers send.
	text = w.unwrapText(strings.TrimPrefix(text, "\uFEFF"))
	isRead := false
	if w.format == "" && at(text, 0) == '{' {
		j.read(trimRight(text))
		isRead = true
		if j.line.structured {
			if inner, ok := w.unwrapJSON(&j.fields); ok {
				text, isRead = inner, false
			}
		}
	}
	n := j.laneOf(w, start)
	switch {
	case w.partial || n.piecesSpan.lines > 0:
		j.addPiece(n, text, s)
	case isRead:
		j.place(n, s)
	default:
		j.addUnwrapped(n, text, s)
	}
}

// laneOf returns the lane of a line's writer, and ends the records of others that need wait no longer.
func (j *Joiner) laneOf(w *wrapper, start int64) *lane {
	var own, idle *lane
	for _, n := range j.lanes {
		if n.source == w.source && own == nil {
			own = n
		} else if !n.isIdle() && !n.outlasts(w) {
			j.finish(n)
		} else {
			n.interruption++
		}
		if n.isIdle() {
			idle = n
		}
	}
	if len(j.lanes) > 1 || own == nil || !own.isOpen {
		j.settle(start)
	}
	switch {
	case own != nil:
	case idle != nil:
		own = idle
	case len(j.lanes) < maxLanes:
		own = new(lane)
		j.lanes = append(j.lanes, own)
	default:
		j.Flush()
		j.settle(start)
		own = j.lanes[0]
	}
	own.source, own.interruption, own.lastSecond = w.source, 0, w.stamp.second
	return own
}

// outlasts reports whether what is unfinished may still go on after another writer's line.
func (n *lane) outlasts(other *wrapper) bool {
	seconds := (other.stamp.second + 60 - n.lastSecond) % 60
	recent := n.interruption < maxInterruption && (seconds <= 1 || seconds == 59)
	return recent && (n.piecesSpan.lines > 0 || n.entry.matters())
}

func (j *Joiner) settle(offset int64) {
	if j.isIdle() {
		j.settled = offset
	}
}

func (j *Joiner) addPiece(n *lane, text string, s span) {
	if n.piecesSpan.lines == 0 {
		n.piecesSpan, n.wrapper = s, j.wrapper
	}
	n.piecesSpan.end = s.end
	n.pieces = append(n.pieces, text[:min(len(text), MaxLine-len(n.pieces))]...)
	if !j.wrapper.partial {
		j.endPieces(n)
	}
}

func (j *Joiner) endPieces(n *lane) {
	if len(n.pieces) == MaxLine {
		j.cut++
	}
	text, s := clean(string(n.pieces)), n.piecesSpan
	n.pieces, n.piecesSpan = nil, span{}
	// Another writer's line may be under way.
	wrapper, line, fields := j.wrapper, j.line, j.fields
	j.wrapper, j.fields = n.wrapper, newFields(j.parser.schema)
	j.addUnwrapped(n, text, s)
	j.wrapper, j.line, j.fields = wrapper, line, fields
}

// addUnwrapped takes what was inside one wrapper, which stays in one record however many lines it has.
func (j *Joiner) addUnwrapped(n *lane, text string, s span) {
	text = trimRight(text)
	if text == "" {
		n.entry.afterBlank = true
		return
	}
	rest := ""
	if j.wrapper.format != "" && text[0] != '{' {
		text, rest, _ = strings.Cut(strings.TrimLeft(text, "\r\n"), "\n")
		text = cmp.Or(trimRight(text), "-")
	}
	j.read(text)
	if j.line.structured && rest != "" {
		j.line = line{text: text, format: j.line.format, severity: j.fields.severity}
	}
	isArranged := false
	if l := &j.line; rest != "" && l.severity != unknown && l.severity < warning && j.depth < maxDepth {
		// A lesser first line must not hide an error below it.
		if whole := j.parser.text(text+"\n"+rest, j.calendar.near, j.depth+1); whole.Severity >= failure {
			text, rest, _ = strings.Cut(whole.Message, "\n")
			*l, isArranged = line{text: text, format: l.format, stamp: l.stamp, severity: whole.Severity, level: whole.Level}, true
		}
	}
	j.line.continued = rest != ""
	j.place(n, s)
	for more := range strings.Lines(rest) {
		if more = trimRight(more); more != "" {
			j.line = line{text: more}
			if !isArranged {
				j.line.readMarks()
			}
			n.entry.add(&j.line, s)
			j.lines++
		}
	}
}

func (j *Joiner) read(text string) {
	if j.parser.pattern != nil {
		if when, ok := j.parser.readByPattern(&j.line, text, &j.fields); ok {
			j.line.stamp = cmp.Or(stampOf(when), j.line.stamp)
			return
		}
	}
	if j.usual.read(&j.line, text) {
		return
	}
	l := &j.line
	l.read(text, &j.fields)
	if l.level != "" && l.severity < min(j.parser.minSeverity, warning) && !j.keepsAll {
		j.usual.learn(l, text)
	}
}

// place adds the line that has been read to its writer's record, or begins another with it.
func (j *Joiner) place(n *lane, s span) {
	l := &j.line
	j.lines++
	if n.isOpen && !l.structured {
		switch v := n.entry.judge(l); {
		case v == accept:
			n.entry.add(l, s)
			return
		case v == stray && !l.continued:
			n.entry.strays = append(n.entry.strays, strayLine{*l, j.wrapper, s})
			return
		}
	}
	j.close(n)
	// Other writers' lines may lie between the pieces of a line.
	if s.start == j.latest {
		j.settle(s.start)
	}
	if l.structured || l.severity != unknown || j.format == "" {
		j.format = l.format
	}
	j.wrapperFormat = j.wrapper.format
	if l.structured {
		j.yieldFields(&j.fields, l, &j.wrapper, s)
		return
	}
	n.entry.begin(l, &j.wrapper, s)
	n.isOpen = true
}

func (j *Joiner) finish(n *lane) {
	if n.piecesSpan.lines > 0 {
		j.endPieces(n)
	}
	j.close(n)
}

func (j *Joiner) close(n *lane) {
	if !n.isOpen {
		return
	}
	n.isOpen = false
	e := &n.entry
	j.yieldEntry(e)
	for _, s := range e.strays {
		single := entry{first: s.line, wrapper: s.wrapper, span: s.span, implied: s.line.implied}
		j.yieldEntry(&single)
	}
}

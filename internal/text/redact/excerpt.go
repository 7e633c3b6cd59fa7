package redact

import (
	"slices"
	"strings"
)

const (
	// gap stands for whole lines that are left out.
	gap = ellipsis + "\n"
	// lineOverhead is the most that keeping a line costs beyond its text: a line end and a gap.
	lineOverhead = len("\n" + gap)
	// minShare is the least of a line that is worth showing.
	minShare = 60
)

// Excerpt shortens valid UTF-8 to limit bytes. It keeps the first line and the lines that name the
// cause, then as much around them as fits, and puts "…" for the rest. A line that is too long by
// itself loses its middle, since a wrapped error ends in its cause.
func Excerpt(text string, limit int) string {
	if len(text) <= limit {
		return strings.Clone(text)
	}
	e := excerpt{lines: splitLines(text), kept: map[int]string{}, room: limit}
	anchors := findAnchors(e.lines)
	anchors = anchors[:min(len(anchors), limit/(minShare+lineOverhead))]
	if len(anchors) < 2 {
		return cutMiddle(text, limit)
	}
	e.keepAnchors(anchors)
	e.keepAround(anchors)
	return e.String()
}

// splitLines also splits after an escaped line end, as a trace within JSON has. Lines keep their ends.
func splitLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = slices.AppendSeq(lines, strings.SplitAfterSeq(line, `\n`))
	}
	return lines
}

type excerpt struct {
	lines []string
	kept  map[int]string // by index
	room  int
}

// keepAnchors shares the room equally. The shortest go first, and leave what they do not need.
func (e *excerpt) keepAnchors(anchors []anchor) {
	bySize := slices.SortedStableFunc(slices.Values(anchors), func(a, b anchor) int {
		return len(e.lines[a.line]) - len(e.lines[b.line])
	})
	e.room -= len(gap) // Blank lines may come first.
	for i, a := range bySize {
		e.kept[a.line] = cutMiddle(e.lines[a.line], e.room/(len(bySize)-i)-lineOverhead)
		e.room -= len(e.kept[a.line]) + lineOverhead
	}
}

// keepAround adds whole lines beside the anchors, to each in turn.
func (e *excerpt) keepAround(anchors []anchor) {
	type edge struct{ line, step int }
	var edges []edge
	for _, a := range anchors {
		if a.above {
			edges = append(edges, edge{a.line, -1})
		}
		edges = append(edges, edge{a.line, 1})
	}
	for ; len(edges) > 0; edges = edges[1:] {
		next := edge{edges[0].line + edges[0].step, edges[0].step}
		_, taken := e.kept[next.line]
		if taken || next.line < 0 || next.line >= len(e.lines) || len(e.lines[next.line]) > e.room {
			continue
		}
		e.kept[next.line] = e.lines[next.line]
		e.room -= len(e.lines[next.line])
		edges = append(edges, next)
	}
}

func (e *excerpt) String() string {
	var out []byte
	inGap := false
	for i := range e.lines {
		line, kept := e.kept[i]
		if kept {
			out, inGap = append(out, line...), line == gap
			continue
		}
		if inGap {
			continue
		}
		if len(out) > 0 && out[len(out)-1] != '\n' {
			out = append(out, '\n')
		}
		out, inGap = append(out, gap...), true
	}
	return strings.TrimSuffix(string(out), "\n")
}

// cutMiddle cuts between words where it can, so that a quote around a mask stays closed.
func cutMiddle(text string, limit int) string {
	const mark, breaks = " " + ellipsis + " ", " ,\n"
	if len(text) <= limit {
		return text
	}
	room := limit - len(mark)
	if room < minShare/2 {
		return Cut(text, limit)
	}
	start, end := text[:room*2/3], text[len(text)-room/3:]
	if i := strings.LastIndexAny(start, breaks); i >= max(len(start)/2, len(start)-2*maxName) {
		start = start[:i]
	}
	if i := strings.IndexAny(end, breaks); i >= 0 && i < min(len(end)/2, 2*maxName) {
		end = end[i+1:]
	}
	return strings.ToValidUTF8(start+mark+end, "")
}

package outbox

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jobwatch/jobwatch/internal/engine/cause"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

const (
	// A digest's text has at most this many bytes, of which every chat shows all.
	chatText  = redact.MaxText
	otherText = (maxName + len(" (ended)\n")) * (maxNamed + 1)

	maxHeadline = 160
	// maxSharedCause is for the cause that all members have, and maxOwnCause for one among several.
	maxSharedCause = 600
	maxOwnCause    = 400
	// countRoom is kept in each section for the line that counts those it does not name.
	countRoom = len("\n\nand 1000000 more\n")
	// nameRoom is left over in each section, so that causes do not crowd out all names.
	nameRoom = 24
)

func (d *digest) summary() string {
	count := d.Alert.Count
	total := count + int64(d.Alone)
	var text string
	switch {
	case d.Kind == flood:
		text = alert.Plural(count, "more alert") + " in a flood of different causes"
	case d.Kind == backlog:
		text = alert.Plural(count, "more alert") + " in a backlog" + d.onDeployment()
	case d.Kind == related:
		text = alert.Plural(count, "more related alert") + d.onDeployment()
		if d.Alone > 0 {
			text += fmt.Sprintf(", %d in all", total)
		}
	case d.Kind == variants:
		text = alert.Plural(total, "alert") + " like: " + d.Headline
	case d.Verb == "":
		text = alert.Plural(total, "alert") + ": " + d.Headline
	default:
		text = alert.Plural(total, "job") + " " + d.Verb + ": " + d.Headline
	}
	switch {
	case d.Open == 0 && d.Kind == flood:
		text += "; any that is still open is told by itself"
	case 0 < d.Open && d.Open < count:
		text += fmt.Sprintf(" (%d still open)", d.Open)
	}
	return text
}

func (d *digest) onDeployment() string {
	if d.Alert.Deployment == "" {
		return ""
	}
	return " on deployment " + d.Alert.Deployment
}

func verb(a alert.Alert) string {
	switch {
	case a.Job == "" || a.Type == alert.TypeUnknownJob || a.Type == alert.TypeOverlap:
		return ""
	case a.Type == alert.TypeSlow:
		return "ran slowly"
	case a.Type == alert.TypeOldDeployment:
		return "ran from an old deployment"
	case a.Type == alert.TypeMissedStart:
		return "did not start"
	case a.Type == alert.TypeMissedFinish:
		return "did not finish"
	}
	return "failed"
}

// headline is an alert's cause in one line.
func headline(a alert.Alert) string {
	return cmp.Or(redact.Excerpt(cause.LastLine(a), maxHeadline), kindOfAlert(a))
}

// kindOfAlert is the cause of an alert without text.
func kindOfAlert(a alert.Alert) string {
	text := cmp.Or(cause.Class(a), a.Type)
	if a.Game != "" {
		text += " on " + a.Game
	}
	return redact.Cut(text, maxHeadline)
}

// nameOf leaves out why a member failed, if a section gives that.
func (d *digest) nameOf(a alert.Alert) string {
	switch {
	case a.Job != "" && a.Game != "":
		return a.Job + " on " + a.Game
	case a.Job == "" && d.Kind != related:
		return cmp.Or(strings.TrimSuffix(a.Summary, ": "+cause.Why(a)), a.Type)
	}
	return cmp.Or(a.Job, a.Summary, a.Type)
}

// causeText gives a member's cause. Of a variant it leaves out the lines that the first has too.
func (d *digest) causeText(a alert.Alert) string {
	lines, limit := cause.Lines(a), maxOwnCause
	switch {
	case len(lines) == 0:
		return kindOfAlert(a)
	case d.Kind.mixed():
	case len(d.Sections) == 0:
		limit = maxSharedCause
	default:
		first := strings.Split(d.Sections[0].Text, "\n")
		lines = slices.DeleteFunc(lines, func(line string) bool { return slices.Contains(first, line) })
	}
	text := strings.Join(lines, "\n")
	if class := cause.Class(a); d.Kind.mixed() && !strings.Contains(text, class) {
		text = class + ": " + text
	}
	return redact.Excerpt(text, limit)
}

// room returns the bytes that the causes leave for names.
func (d *digest) room() int {
	room := otherText - countRoom
	if d.Chat {
		room = chatText - countRoom
	}
	for _, s := range d.Sections {
		room -= len(s.Text) + countRoom
	}
	return room
}

func (d *digest) hasRoomFor(text string) bool {
	return len(text)+countRoom+nameRoom*(len(d.Sections)+1) <= d.room()
}

// text gives each cause, and under it names or counts its members.
func (d *digest) text() string {
	names := d.namesThatFit()
	var parts []string
	rest := d.Alert.Count
	for _, s := range d.Sections {
		parts = append(parts, s.Text+"\n"+listOf(names[s.Cause], s.Count))
		rest -= s.Count
	}
	if rest > 0 {
		parts = append(parts, listOf(names[0], rest))
	}
	return strings.Join(parts, "\n\n")
}

// namesThatFit returns names by their section's cause, or under 0 if they have none. The open
// members come first, so that a lack of room loses the least.
func (d *digest) namesThatFit() map[uint64][]string {
	names, room := map[uint64][]string{}, d.room()
	for _, ended := range []bool{false, true} {
		for _, m := range d.Named {
			name := m.Name
			if m.Closed && d.Open > 0 {
				name += " (ended)"
			}
			if m.Closed != ended || len(name) >= room {
				continue
			}
			room -= len(name) + 1
			if d.section(m.Cause) == nil {
				m.Cause = 0
			}
			names[m.Cause] = append(names[m.Cause], name)
		}
	}
	return names
}

func listOf(names []string, count int64) string {
	if unnamed := count - int64(len(names)); unnamed > 0 {
		names = append(names, fmt.Sprintf("and %d more", unnamed))
	}
	return strings.Join(names, "\n")
}

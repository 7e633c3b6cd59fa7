package format

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"strings"
	"time"
	"unicode"

	"github.com/wneessen/go-mail"

	"github.com/jobwatch/jobwatch/internal/engine/pace"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// Email is the name of the format that is sent by SMTP. It renders a whole message, with its headers.
const Email = "email"

func init() {
	formats[Email] = func(o Options) (Format, error) {
		return Format{
			Render: func(m Message) ([]byte, error) { return renderEmail(m, o) },
			Keys:   []string{"email"}, Digest: true, Threads: true,
			Limits: []pace.Limit{{Requests: 30, Per: time.Minute}},
		}, nil
	}
}

const (
	emailMaxSubject = 200
	emailMaxDetail  = 20_000
)

func renderEmail(m Message, o Options) ([]byte, error) {
	text, html, err := emailBodies(m)
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if err := errors.Join(err, message.From(o.From), message.To(o.To...)); err != nil {
		return nil, err
	}
	// With the destination in it, whoever is also on the list for an escalation gets both messages.
	from := message.GetFrom()[0].Address
	id := func(version int64) string {
		return fmt.Sprintf("%s.%d%s", alert.GroupKey(o.Destination, m.IncidentKey), version, from[strings.LastIndexByte(from, '@'):])
	}
	// Some clients also need the same subject to keep a thread together.
	subject := emailSubject(cmp.Or(m.ThreadSummary, summary(m.Alert)))
	if m.ThreadVersion != 0 && m.ThreadVersion != m.Version {
		subject = "Re: " + subject
		message.SetGenHeader(mail.HeaderInReplyTo, "<"+id(m.ThreadVersion)+">")
		message.SetGenHeader(mail.HeaderReferences, "<"+id(m.ThreadVersion)+">")
	}
	message.Subject(subject)
	message.SetMessageIDWithValue(id(m.Version))
	message.SetDateWithValue(m.SentAt)
	message.SetGenHeader("Auto-Submitted", "auto-generated") // No out-of-office replies.
	message.SetBodyString(mail.TypeTextPlain, text)
	message.AddAlternativeString(mail.TypeTextHTML, html)

	var whole bytes.Buffer
	_, err = message.WriteTo(&whole)
	return whole.Bytes(), err
}

// emailSubject is the only header with text from logs. It has no control character, and nothing
// that a client would decode into one.
func emailSubject(summary string) string {
	words := strings.FieldsFunc(summary, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return "[jobwatch] " + cut(strings.ReplaceAll(strings.Join(words, " "), "=?", "= ?"), emailMaxSubject)
}

//go:embed email.html.tmpl
var emailSource string

var emailPage = template.Must(template.New(Email).Parse(emailSource))

// emailBodies returns the same card as text and as HTML.
func emailBodies(m Message) (text, html string, err error) {
	c := cardOf(m)
	detail := c.text(emailMaxDetail, noEscapes)
	var links []string
	for _, l := range c.Links {
		links = append(links, l.Name+": "+l.URL)
	}
	text = paragraphs(c.title(), c.Note, detail, listOf(c.Facts), strings.Join(links, "\n")) + "\n"

	var page strings.Builder
	err = emailPage.Execute(&page, map[string]any{"Card": c, "Detail": detail, "Color": fmt.Sprintf("#%06x", c.Color)})
	return text, page.String(), err
}

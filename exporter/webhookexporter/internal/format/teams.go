package format

import (
	"regexp"
	"strconv"
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/pace"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

func init() {
	formats["teams"] = func(Options) (Format, error) {
		return Format{
			Render: renderTeams, Classify: classifyTeams, Digest: true, Chat: true,
			Limits: []pace.Limit{{Requests: 25, Per: 5 * time.Minute}},
		}, nil
	}
}

const (
	// teamsMaxBody is well under the limit, since Teams counts more bytes than it is sent.
	teamsMaxBody   = 20_000
	teamsMaxTitle  = 300
	teamsMaxDetail = 4000
)

func renderTeams(m Message) ([]byte, error) {
	c := cardOf(m)
	for limit := teamsMaxDetail; ; limit /= 2 {
		if body, err := encode(teamsMessage(c, limit)); err != nil || len(body) < teamsMaxBody || limit == 0 {
			return body, err
		}
	}
}

// teamsMessage puts all text in TextRuns, which have no Markdown.
func teamsMessage(c card, maxDetail int) object {
	run := func(text string, style object) object {
		style["type"], style["text"] = "TextRun", text
		return style
	}
	paragraph := func(spacing string, runs ...object) object {
		return object{"type": "RichTextBlock", "spacing": spacing, "inlines": runs}
	}
	body := []object{paragraph("Default", run(cut(c.title(), teamsMaxTitle), object{"weight": "Bolder", "size": "Medium"}))}
	if c.Note != "" {
		body = append(body, paragraph("Small", run(c.Note, object{})))
	}
	for _, f := range c.Facts {
		body = append(body, paragraph("None", run(f.Name+": ", object{"weight": "Bolder"}), run(f.Value, object{})))
	}
	if text := c.text(maxDetail, noEscapes); text != "" {
		body = append(body, paragraph("Default", run(text, object{"fontType": "Monospace"})))
	}
	content := object{"type": "AdaptiveCard", "version": "1.2", "body": body}
	var actions []object
	for _, l := range c.Links {
		actions = append(actions, object{"type": "Action.OpenUrl", "title": l.Name, "url": l.URL})
	}
	if actions != nil {
		content["actions"] = actions
	}
	return object{"type": "message", "attachments": []object{{"contentType": "application/vnd.microsoft.card.adaptive", "content": content}}}
}

// teamsHiddenError is how a legacy connector reports a failure inside a 200.
var teamsHiddenError = regexp.MustCompile(`HTTP error ([45]\d\d)`)

func classifyTeams(status int, body []byte) Verdict {
	match := teamsHiddenError.FindSubmatch(body)
	if match == nil || retry.OfStatus(status) != retry.Delivered {
		return Verdict{}
	}
	hidden, _ := strconv.Atoi(string(match[1])) // It is three digits.
	return Verdict{Class: retry.OfStatus(hidden)}
}

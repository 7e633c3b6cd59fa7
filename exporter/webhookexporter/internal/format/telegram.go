package format

import (
	"cmp"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/pace"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

func init() {
	formats["telegram"] = func(o Options) (Format, error) {
		return Format{
			Render:   func(m Message) ([]byte, error) { return renderTelegram(m, cmp.Or(m.MovedTo, o.ChatID)) },
			Classify: classifyTelegram, Keys: []string{"chat_id"}, Digest: true, Chat: true,
			Limits: []pace.Limit{{Requests: 1, Per: time.Second}, {Requests: 20, Per: time.Minute}},
		}, check.Required("chat_id", o.ChatID)
	}
}

const (
	telegramMaxText    = 4096
	telegramMaxSummary = 500
)

// renderTelegram sends plain text, which cannot fail to parse. Text from logs is under a `pre`
// entity, where names, links and commands are not live.
func renderTelegram(m Message, chat string) ([]byte, error) {
	c := cardOf(m)
	c.quoteLinks(telegramRefuses)
	quoted := paragraphs(cut(c.Summary, telegramMaxSummary), c.Note, listOf(c.Facts))
	names := c.linkLine(telegramMaxText, func(l link) string { return l.Name })
	quoted = paragraphs(quoted, c.text(telegramMaxText-length(c.Heading+"\n"+quoted+paragraphBreak+"\n"+names), noEscapes))

	text := c.Heading + "\n" + quoted
	entities := []object{
		{"type": "bold", "offset": 0, "length": length(c.Heading)},
		{"type": "pre", "offset": length(c.Heading) + 1, "length": length(quoted)},
	}
	separator := "\n"
	for _, l := range c.Links {
		entities = append(entities, object{"type": "text_link", "offset": length(text + separator), "length": length(l.Name), "url": l.URL})
		text, separator = text+separator+l.Name, linkSeparator
	}
	body := object{"chat_id": chat, "text": text, "entities": entities, "link_preview_options": object{"is_disabled": true}}
	if id, err := strconv.ParseInt(chat, 10, 64); err == nil {
		body["chat_id"] = id
	}
	return encode(body)
}

// telegramRefuses reports a link to a host such as "wiki", for which Telegram refuses the whole message.
func telegramRefuses(l link) bool {
	u, err := url.Parse(l.URL)
	return err != nil || !strings.Contains(u.Hostname(), ".")
}

func classifyTelegram(status int, body []byte) Verdict {
	var reply struct {
		OK          *bool  `json:"ok"`
		Code        int    `json:"error_code"`
		Description string `json:"description"`
		Parameters  struct {
			MigrateTo json.Number `json:"migrate_to_chat_id"`
		} `json:"parameters"`
	}
	_ = json.Unmarshal(body, &reply) // One field of another type must not hide the failure.
	switch {
	case reply.OK == nil || *reply.OK:
		return Verdict{}
	case reply.Parameters.MigrateTo != "":
		// As a server error it is retried, and within a cap.
		return Verdict{Class: retry.ServerError, MovedTo: reply.Parameters.MigrateTo.String()}
	case strings.Contains(reply.Description, "chat not found"):
		return Verdict{Class: retry.Unauthorized}
	}
	if class := retry.OfStatus(cmp.Or(reply.Code, status)); class != retry.Delivered {
		return Verdict{Class: class}
	}
	return Verdict{Class: retry.Rejected}
}

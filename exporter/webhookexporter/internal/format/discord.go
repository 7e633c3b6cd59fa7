package format

import (
	"encoding/json"
	"net/url"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/pace"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

func init() {
	formats["discord"] = func(Options) (Format, error) {
		return Format{
			Render: renderDiscord, Classify: classifyDiscord, Address: addressDiscord, Digest: true, Chat: true,
			UserAgent: "DiscordBot (https://github.com/jobwatch/jobwatch, 1)",
			Limits:    []pace.Limit{{Requests: 5, Per: 2 * time.Second}, {Requests: 30, Per: time.Minute}},
		}, nil
	}
}

const (
	discordMaxEmbed       = 6000
	discordMaxTitle       = 256
	discordMaxDescription = 4096
	// These leave at least 800 characters for the error, whatever else a card has.
	discordMaxField = 160
	discordMaxNote  = 800
	discordMaxLinks = 1400
)

// discordEscapes disarms Markdown, mentions and, by its colon, a bare link.
var discordEscapes = func() *strings.Replacer {
	var pairs []string
	for _, special := range "\\*_~`|>#-[]()<@:" {
		pairs = append(pairs, string(special), `\`+string(special))
	}
	return strings.NewReplacer(pairs...)
}()

func discordLink(l link) string { return "[" + l.Name + "](" + l.URL + ")" }

func renderDiscord(m Message) ([]byte, error) {
	c := cardOf(m)
	heading := c.Heading + ": "
	title := heading + fit(c.Summary, discordMaxTitle-length(heading), discordEscapes)
	room := discordMaxEmbed - length(title)
	fields := []object{}
	for _, f := range c.Facts {
		value := fit(f.Value, discordMaxField, discordEscapes)
		fields = append(fields, object{"name": f.Name, "value": value, "inline": true})
		room -= length(f.Name + value)
	}
	embed := object{"title": title, "color": c.Color, "fields": fields}
	note, links := fit(c.Note, discordMaxNote, discordEscapes), c.linkLine(discordMaxLinks, discordLink)
	room = min(room, discordMaxDescription) - length(note+paragraphBreak+paragraphBreak+links)
	if description := paragraphs(note, c.text(room, discordEscapes), links); description != "" {
		embed["description"] = description
	}
	return encode(object{"embeds": []object{embed}, "allowed_mentions": object{"parse": []string{}}})
}

// addressDiscord asks for the version whose waits are in seconds, and for an answer that means saved.
func addressDiscord(u *url.URL) {
	u.Path = strings.Replace(u.Path, "/api/webhooks/", "/api/v10/webhooks/", 1)
	query := u.Query()
	query.Set("wait", "true")
	u.RawQuery = query.Encode()
}

func classifyDiscord(_ int, body []byte) Verdict {
	const unknownWebhook, invalidToken, forumNeedsThread = 10015, 50027, 220001
	var reply struct {
		Code int `json:"code"`
	}
	_ = json.Unmarshal(body, &reply) // Any other body has no code.
	switch reply.Code {
	case unknownWebhook, invalidToken, forumNeedsThread:
		return Verdict{Class: retry.Unauthorized}
	}
	return Verdict{}
}

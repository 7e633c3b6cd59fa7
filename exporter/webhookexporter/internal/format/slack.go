package format

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/jobwatch/jobwatch/internal/engine/pace"
	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

func init() {
	formats["slack"] = func(Options) (Format, error) {
		return Format{
			Render: renderSlack, Classify: classifySlack, Digest: true, Chat: true,
			Limits: []pace.Limit{{Requests: 1, Per: time.Second}},
		}, nil
	}
}

const (
	slackMaxTitle   = 500
	slackMaxSection = 3000
	slackMaxField   = 2000
	slackMaxFields  = 10
)

var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func slackPlain(escaped string) object {
	return object{"type": "plain_text", "text": escaped, "emoji": false}
}

func slackLink(l link) string { return "<" + slackEscapes.Replace(l.URL) + "|" + l.Name + ">" }

func renderSlack(m Message) ([]byte, error) {
	plain := func(text string, limit int) object { return slackPlain(fit(text, limit, slackEscapes)) }
	c := cardOf(m)
	blocks := []object{{"type": "section", "text": plain(c.title(), slackMaxTitle)}}
	if c.Note != "" {
		blocks = append(blocks, object{"type": "section", "text": plain(c.Note, slackMaxSection)})
	}
	for facts := range slices.Chunk(c.Facts, slackMaxFields) {
		var fields []object
		for _, f := range facts {
			fields = append(fields, plain(f.Name+": "+f.Value, slackMaxField))
		}
		blocks = append(blocks, object{"type": "section", "fields": fields})
	}
	if text := c.text(slackMaxSection, slackEscapes); text != "" {
		blocks = append(blocks, object{"type": "section", "text": slackPlain(text)})
	}
	if links := c.linkLine(slackMaxSection, slackLink); links != "" {
		blocks = append(blocks, object{"type": "section", "text": object{"type": "mrkdwn", "text": links, "verbatim": true}})
	}
	return encode(object{
		"text": fit(c.title(), slackMaxTitle, slackEscapes), "mrkdwn": false, "blocks": blocks,
		"unfurl_links": false, "unfurl_media": false,
	})
}

var slackErrors = map[string]retry.Class{
	"rate_limited": retry.RateLimited, "ratelimited": retry.RateLimited, "message_limit_exceeded": retry.RateLimited,

	"rollup_error": retry.ServerError, "internal_error": retry.ServerError, "fatal_error": retry.ServerError,
	"service_unavailable": retry.ServerError, "request_timeout": retry.Timeout,

	"invalid_token": retry.Unauthorized, "invalid_auth": retry.Unauthorized, "not_authed": retry.Unauthorized,
	"token_revoked": retry.Unauthorized, "account_inactive": retry.Unauthorized, "action_prohibited": retry.Unauthorized,
	"no_service": retry.Unauthorized, "channel_not_found": retry.Unauthorized, "not_in_channel": retry.Unauthorized,
	"channel_is_archived": retry.Unauthorized, "is_archived": retry.Unauthorized,
	"posting_to_general_channel_denied": retry.Unauthorized,
}

// classifySlack reads a webhook's plain word, or the Web API's JSON, which can fail inside a 200.
func classifySlack(status int, body []byte) Verdict {
	var reply struct {
		OK    *bool  `json:"ok"`
		Error string `json:"error"`
	}
	if json.Unmarshal(body, &reply) != nil {
		reply.Error = strings.TrimSpace(string(body))
	}
	class, known := slackErrors[reply.Error]
	if !known && reply.OK != nil && !*reply.OK && retry.OfStatus(status) == retry.Delivered {
		class = retry.Rejected
	}
	return Verdict{Class: class}
}

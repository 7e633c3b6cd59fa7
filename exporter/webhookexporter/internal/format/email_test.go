package format

import (
	"bytes"
	"maps"
	"mime"
	"net/mail"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/testutil/golden"
)

func TestEmailMatchesItsGoldenFiles(t *testing.T) {
	for stage, m := range story() {
		text, html, err := emailBodies(m)
		require.NoError(t, err)
		golden.Assert(t, "email-"+stage+".txt", []byte(text))
		golden.Assert(t, "email-"+stage+".html", []byte(html))
	}
}

func TestTextFromLogsAddsNoHeaderAndNoMarkupToEmail(t *testing.T) {
	for _, text := range []string{
		"a\r\nBcc: other@example.invalid\r\n\r\nbody", "a\rBcc: b\x00\u0085c", "=?utf-8?q?a=0D=0ABcc:_b?=", "<img src=x>\r\n.\r\n", "é", "x",
	} {
		m := fullest(text)
		m.IncidentKey, m.Version, m.ThreadVersion, m.ThreadSummary = text, 2, 1, m.Summary
		whole, err := get(t, Email).Render(m)
		require.NoError(t, err)
		parsed, err := mail.ReadMessage(bytes.NewReader(whole))
		require.NoError(t, err)
		assert.Equal(t, []string{"Auto-Submitted", "Content-Type", "Date", "From", "In-Reply-To", "Message-Id", "Mime-Version", "References", "Subject", "To"},
			slices.Sorted(maps.Keys(parsed.Header)))
		subject, err := new(mime.WordDecoder).DecodeHeader(parsed.Header.Get("Subject"))
		require.NoError(t, err)
		assert.Regexp(t, `^Re: \[jobwatch\] \P{Cc}+$`, subject)
		assert.NotContains(t, subject, "=?")
		assert.NotRegexp(t, `[^\t\r\n -~]`, string(whole), "not every server takes more than ASCII")
		for line := range strings.Lines(string(whole)) {
			require.LessOrEqual(t, len(line), 1000)
		}

		_, html, err := emailBodies(m)
		require.NoError(t, err)
		assert.NotContains(t, html, "<img")
	}
}

func TestEachDestinationHasMessageIDsOfItsOwn(t *testing.T) {
	id := func(destination string) string {
		o := options
		o.Destination = destination
		whole, err := renderEmail(story()["firing"], o)
		require.NoError(t, err)
		parsed, err := mail.ReadMessage(bytes.NewReader(whole))
		require.NoError(t, err)
		return parsed.Header.Get("Message-ID")
	}
	assert.NotEqual(t, id("webhook/team"), id("webhook/lead"), "a mailbox drops a second message with the same id")
}

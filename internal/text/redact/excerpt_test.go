package redact_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

func checkKeepsCause(t *testing.T, trace string) {
	t.Helper()
	require.Greater(t, len(trace), 5*redact.MaxText)
	inJSON, err := json.Marshal(map[string]string{"stack": trace})
	require.NoError(t, err)
	for _, text := range []string{trace, strings.ReplaceAll(trace, "\n", "\r\n"), strings.ReplaceAll(string(inJSON), `\u003e`, ">")} {
		stored := redact.Redactor{}.Excerpt(text, redact.MaxText)
		assert.Equal(t, stored, redact.Redactor{}.Excerpt(stored, redact.MaxText))
		assert.Greater(t, len(stored), redact.MaxText*3/4, "the room is used")
		// A chat's format cuts again.
		for limit, got := range map[int]string{redact.MaxText: stored, 500: redact.Excerpt(stored, 500)} {
			assert.LessOrEqual(t, len(got), limit)
			assert.True(t, strings.HasPrefix(got, text[:10]), got)
			for _, part := range []string{"payout failed", "ledger is corrupt", "\n…\n"} {
				assert.Contains(t, got, part)
			}
		}
	}
}

func TestAnExcerptKeepsTheCauseInEveryRuntime(t *testing.T) {
	for _, command := range []string{"python3 testdata/deep.py", "java testdata/Deep.java", "node testdata/deep.js", "go run testdata/deep.go", "lua testdata/deep.lua"} {
		words := strings.Fields(command)
		t.Run(words[0], func(t *testing.T) {
			output, err := exec.CommandContext(t.Context(), testbed.Program(t, words[0], "see .ci/install"), words[1:]...).CombinedOutput()
			require.Error(t, err)
			checkKeepsCause(t, string(output))
		})
	}
	t.Run("dotnet", func(t *testing.T) {
		output, err := os.ReadFile("testdata/dotnet.txt")
		require.NoError(t, err)
		checkKeepsCause(t, string(output))
	})
}

func TestALongLineKeepsItsStartAndItsEnd(t *testing.T) {
	text := "payout failed: " + strings.Repeat(`{"token":"a b","n":1}, `, 20000) + ": ledger is corrupt"
	for limit := 100; limit < 140; limit++ {
		got := redact.Redactor{}.Excerpt(text[len(text)-4000:], limit)
		assert.True(t, strings.HasSuffix(got, "ledger is corrupt"), got)
	}
	assert.Regexp(t, `^payout failed: .* … .*: ledger is corrupt$`, redact.Redactor{}.Excerpt(text, redact.MaxText))
}

func TestAnExcerptShowsNoPartOfASecret(t *testing.T) {
	key := "-----BEGIN PRIVATE" + " KEY-----\n" + strings.Repeat("zqxj\n", 5000) + "-----END PRIVATE" + " KEY-----"
	body := "request body: {\n" + strings.Repeat("\"a\": \"zqxj\",\n", 5000) + "}"
	for _, secret := range []string{key, body, strings.Repeat("zqxj@example.invalid ", 500)} {
		for limit := 200; limit < 225; limit++ {
			got := redact.Redactor{}.Excerpt("failed\n"+secret+"\nCaused by: ledger is corrupt", limit)
			assert.NotRegexp(t, "z|qx|j", got)
			assert.Contains(t, got, "ledger is corrupt")
		}
	}
}

func FuzzExcerpt(f *testing.F) {
	f.Add("\n\né\n\tat a\nCaused by: b\\n…\n  File \"c\"\nd: é", uint16(200), uint8(40))
	f.Fuzz(func(t *testing.T, unit string, size uint16, times uint8) {
		limit := 3 + int(size%600)
		got := redact.Excerpt(strings.Repeat(strings.ToValidUTF8(unit, ""), int(times)), limit)
		require.True(t, utf8.ValidString(got) && len(got) <= limit, "%d bytes: %q", len(got), got)
	})
}

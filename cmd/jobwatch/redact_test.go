package main

import (
	"bufio"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/text/redact"
)

func redactInput(input string, flags ...string) (string, error) {
	var out strings.Builder
	root := newRoot()
	root.SetArgs(append([]string{"redact"}, flags...))
	root.SetIn(strings.NewReader(input))
	root.SetOut(&out)
	err := root.Execute()
	return out.String(), err
}

func TestRedactFiltersItsInput(t *testing.T) {
	long := strings.Repeat("all is well\n", 1000)
	out, err := redactInput(long+"Password:\nsesame\nguild=Owls CARD-1 user=ORDER-2\n", "--attribute=guild", `--pattern=CARD-\d`, `--keep=ORDER-\d`)
	require.NoError(t, err)
	assert.Equal(t, long+"Password:\n[redacted]\nguild=[redacted] [redacted] user=ORDER-2\n", out)

	out, err = redactInput("\xff\xfep\x00w\x00=\x00a\x00")
	require.NoError(t, err)
	assert.Equal(t, "pw=[redacted]", out)

	_, err = redactInput("", "--keep=(")
	assert.ErrorContains(t, err, "keep[0]")
}

func TestRedactDoesNotSplitAValueFromItsName(t *testing.T) {
	const entry = "login failed\npassword:\n  sesame\n"
	for size := 40; size < 40+len(entry); size++ {
		var out strings.Builder
		require.NoError(t, copyRedacted(&out, bufio.NewReader(strings.NewReader(strings.Repeat(entry, 9))), redact.Redactor{}, size))
		assert.Equal(t, strings.Repeat("login failed\npassword:\n  [redacted]\n", 9), out.String())
	}
}

func TestARunsOutputLosesTheSecretsThatItWasGiven(t *testing.T) {
	t.Setenv("STORE_TOKEN", "first-canary")
	t.Setenv("DATABASE_URL", "postgres://app:second%2Fcanary@db/arena")
	t.Setenv("JOBWATCH_URL", "http://localhost:8471/ping/third1canary/backup2027")
	t.Setenv("REGION", "eu-west-1")
	t.Setenv("TLS_KEY", "/etc/arena/tls.key")
	got := runOptions{}.withoutSecrets("first-canary second/canary third1canary fourth/canary in eu-west-1 of arena: /etc/arena/tls.key",
		[]string{"mysqldump", "-pfourth/canary"})
	assert.Equal(t, "[redacted] [redacted] [redacted] [redacted] in eu-west-1 of arena: /etc/arena/tls.key", got)
}

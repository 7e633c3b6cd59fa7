package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func runInit(args string) (config, warnings string, err error) {
	var out, errOut strings.Builder
	command := newInitCommand()
	command.SetArgs(strings.Fields(args))
	command.SetOut(&out)
	command.SetErr(&errOut)
	err = command.Execute()
	return out.String(), errOut.String(), err
}

func TestInitNamesTheVariablesThatAreNotSet(t *testing.T) {
	t.Setenv("ALERT_WEBHOOK", "https://hooks.example.invalid/T0")
	config, warnings, err := runInit("--format telegram --poll https://api.example.invalid --poll-header DD-API-KEY --watchdog")
	require.NoError(t, err)
	assert.NotContains(t, warnings, "ALERT_WEBHOOK")
	for _, name := range []string{"TELEGRAM_CHAT_ID", "POLL_DD_API_KEY", "WATCHDOG_URL"} {
		assert.Contains(t, config, "${env:"+name+"}")
		assert.Contains(t, warnings, "# "+name+" is not set")
	}
}

func TestInitRefusesFlagsThatItWouldIgnore(t *testing.T) {
	for args, cause := range map[string]string{
		"--format slak": "must be one of", "--preset loki": "need --poll", "--poll api.example.invalid": "--poll",
		"--mail-to ops@example.invalid": "--mail-from", "--format slack --mail-to a@example.invalid --mail-from b@example.invalid": "no other format",
		"--poll https://api.example.invalid --poll-header Authorization:abc": "only a name",
	} {
		_, _, err := runInit(args)
		assert.ErrorContains(t, err, cause, args)
	}
}

func TestInitKeepsTheKeysThatAreSet(t *testing.T) {
	for _, variable := range []string{"JOBWATCH_PING_KEY", "JOBWATCH_SENTRY_KEY"} {
		for key, want := range map[string]string{"0123abcd": `:-0123abcd\}`, "": `:-\w{26,}\}`, "a}$b": `\}`} {
			t.Setenv(variable, key)
			config, _, err := runInit("--checkins --sentry")
			require.NoError(t, err)
			assert.Regexp(t, `\$\{env:`+variable+want, config)
		}
	}
}

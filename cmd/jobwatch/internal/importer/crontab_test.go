package importer

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
)

const (
	testURL = "http://localhost:8471/ping/key"
	urlLine = "JOBWATCH_BASE_URL=" + testURL + "\n"
)

func cronOptions() CronOptions {
	return CronOptions{Options: Options{URL: testURL, Program: "jobwatch"}, IsUser: func(word string) bool { return word == "root" }}
}

// convert also checks that importing the result changes nothing, and finds the same jobs.
func convert(t *testing.T, file File, options CronOptions) Result {
	t.Helper()
	file.Name = "tab"
	result, err := Crontabs([]File{file}, options)
	require.NoError(t, err)
	file.Text = result.Text
	again, err := Crontabs([]File{file}, options)
	require.NoError(t, err)
	assert.Equal(t, result.Text, again.Text)
	assert.Equal(t, result.Jobs, again.Jobs)
	return result
}

var digest = regexp.MustCompile(`-[0-9a-f]{6}\b`)

func withoutDigests(text string) string {
	return digest.ReplaceAllString(strings.TrimPrefix(text, urlLine), "")
}

func TestEntriesKeepTheirMeaning(t *testing.T) {
	for text, want := range map[string]string{
		" 0  2 * * *\tcd /srv && ./Back_up.sh":   " 0  2 * * *\tjobwatch run --job back-up --schedule '0 2 * * *' -c 'cd /srv && ./Back_up.sh'",
		`@daily mail -s 'at 5\%' ops%it's 5\%%`:  `@daily jobwatch run --job mail --schedule @daily -c 'mail -s '\''at 5\%'\'' ops'%it's 5\%%`,
		`@daily tr a \\\\%a`:                     `@daily jobwatch run --job tr --schedule @daily -c 'tr a \\\\'%a`,
		"-@daily -n quiet":                       "-@daily -n jobwatch run --job quiet --schedule @daily -c quiet",
		"@reboot warm":                           "@reboot jobwatch run --job warm --schedule @reboot -c warm",
		"@daily dump | gzip | grep -c x":         "@daily jobwatch run --job dump --schedule @daily --pipefail -c 'dump | gzip | grep -c x'",
		"@daily cat f | nice grep x | wc":        "@daily jobwatch run --job cat --schedule @daily -c 'cat f | nice grep x | wc'",
		"SHELL = '/bin/bash'\n@daily a &>f":      "SHELL = '/bin/bash'\n@daily jobwatch run --job a --schedule @daily --shell /bin/bash -c 'a &>f'",
		"CRON_TZ=Asia/Tokyo\n@daily a":           "CRON_TZ=Asia/Tokyo\n@daily jobwatch run --job a --schedule @daily --timezone Asia/Tokyo -c a",
		"TZ=Asia/Tokyo\n@daily a":                "TZ=Asia/Tokyo\n@daily jobwatch run --job a --schedule @daily --timezone Local -c a",
		"RANDOM_DELAY=45\n@daily A=b a":          "RANDOM_DELAY=45\n@daily jobwatch run --job a --schedule @daily --grace 46m -c 'A=b a'",
		"# 0 2 * * * off\n\n@daily a; b # note ": "# 0 2 * * * off\n\n@daily jobwatch run --job a --schedule @daily -c 'a; b # note '",

		"@daily TOKEN=hunter2secret a%in":                    "@daily export JOBWATCH_LINE='TOKEN=hunter2secret a'; exec jobwatch run --job a --schedule @daily%in",
		"@daily JOBWATCH_URL=$PING/a /opt/jobwatch run -- a": "@daily JOBWATCH_URL=$PING/a /opt/jobwatch run -- a",
	} {
		result := convert(t, File{Text: text + "\n"}, cronOptions())
		assert.Equal(t, want+"\n", withoutDigests(result.Text))
		assert.Empty(t, result.Warnings, text)
	}
}

func TestWhatCannotBeWatchedIsLeftWithAWarning(t *testing.T) {
	for text, want := range map[string]string{
		"\n0 3 * * Mon-Sun a":                    "never runs it",
		"\n0 3 * * 1#2 a":                        "does not know #",
		"\n61 3 * * * a":                         "must be from 0 to 59",
		"\n0 3 * * *":                            "no comment, setting or entry",
		"\n@daily # later":                       "runs no command",
		"\n@daily a > $(date +%F)":               `not written \%`,
		"\n@daily echo 'a":                       "not valid shell",
		"\n@daily pgrep -f worker || worker":     "would match",
		"\n@daily a%" + strings.Repeat("x", 960): "998 characters",
		"SHELL=/bin/tcsh\n@daily a":              "syntax of sh",
		"CRON_TZ=Mars/Olympus\n@daily a":         "IANA",
	} {
		result := convert(t, File{Text: text + "\n"}, cronOptions())
		assert.Equal(t, text+"\n", result.Text)
		require.Len(t, result.Warnings, 1)
		assert.Contains(t, result.Warnings[0], "tab:2: left as it is: ")
		assert.Contains(t, result.Warnings[0], want)
	}
}

func TestWarningsAboutWhatIsWatched(t *testing.T) {
	debian := cronOptions()
	debian.IgnoresCronTZ = true
	for text, want := range map[string][2]string{
		"CRON_TZ=Asia/Tokyo\n@daily a\n": {"ignores CRON_TZ", "--timezone Local"},
		"@daily a | b &>/dev/null\n":     {"where sh is dash", "@daily -c"},
		"@reboot a &\n":                  {"in the background", "@reboot -c"},
		"@daily a":                       {"last newline", "-c a\n"},
		"\r\n@daily a\r\n":               {"carriage returns", "-c a\n"},
		"\ufeff@daily a\n":               {"byte order mark", "\n@daily jobwatch"},

		"JOBWATCH_BASE_URL=http://old\n@daily a\n":                     {"replaced the value", urlLine + "@daily"},
		"0 3 * * * jobwatch run --job a --schedule '0 2 * * *' -c a\n": {"changed --schedule", "--schedule '0 3 * * *'"},

		"@daily jobwatch run --job a --schedule @daily -c a\n@daily jobwatch run --job=A --schedule @daily -c b\n": {"changed --job", "--job=a-2 "},
	} {
		result := convert(t, File{Text: text}, debian)
		require.Len(t, result.Warnings, 1, text)
		assert.Contains(t, result.Warnings[0], want[0])
		assert.Contains(t, result.Text, want[1])
	}
}

func TestTheUserColumn(t *testing.T) {
	const text = "@daily root a\n17 * * * *\twww-data\tb\n"
	result := convert(t, File{Text: text, IsSystem: true}, cronOptions())
	assert.Equal(t, "@daily root jobwatch run --job a --schedule @daily -c a\n"+
		"17 * * * *\twww-data\tjobwatch run --job b --schedule '17 * * * *' -c b\n", withoutDigests(result.Text))
	assert.Equal(t, []string{"tab: it now holds the ping key, so install it with mode 600"}, result.Warnings)

	_, err := Crontabs([]File{{Name: "copy", Text: text}}, cronOptions())
	assert.ErrorContains(t, err, "copy:1: the command starts with a user's name")
}

func TestNamesAreUniqueAndDoNotDependOnOtherEntriesOrOnSecrets(t *testing.T) {
	namesOf := func(text string) (names []string) {
		for _, job := range convert(t, File{Text: text}, cronOptions()).Jobs {
			names = append(names, job.Name)
		}
		return names
	}
	const payout, other = "@daily php artisan payout --password=hunter2secret\n", "@daily php artisan rank\n"
	name := namesOf(payout)[0]
	assert.Regexp(t, `^artisan-[0-9a-f]{6}$`, name)
	assert.Equal(t, []string{namesOf(other)[0], name, name + "-2", name + "-3"}, namesOf(other+payout+payout+payout))
	assert.Equal(t, []string{name}, namesOf(strings.Replace(payout, "hunter2", "another", 1)))
	assert.Equal(t, []string{name + "-2", name}, namesOf(payout+convert(t, File{Text: payout}, cronOptions()).Text))
}

func TestAJobsFileHasWhatWasAddedByHand(t *testing.T) {
	options := cronOptions()
	options.Game, options.Defaults = "arena eu", checkin.Schedule{Nodes: "each", MaxRuntime: 90 * time.Minute}
	result := convert(t, File{Text: "*/5 * * * * a\n@reboot jobwatch run --timeout 1h --job b --pipefail --schedule @reboot --fail-after 3 -c 'b --job c'\n"}, options)
	text, err := JobsFile(result.Jobs)
	require.NoError(t, err)
	assert.YAMLEq(t, `[{name: a, game: arena eu, schedule: "*/5 * * * *", max_runtime: 1h30m, nodes: each}, {name: b, fail_after: 3}]`, withoutDigests(text))
}

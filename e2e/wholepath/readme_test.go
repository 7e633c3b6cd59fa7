package wholepath

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// readmeShell keeps the README's commands from the machine's own crontab and metrics port. The
// collector takes the shell's place, so that it ends with the test.
const readmeShell = `
crontab() { if [ "$1" = -l ]; then cat installed; else cp "$1" installed; fi; }
otelcol-jobwatch() { exec "$COLLECTOR" "$@" --set service.telemetry.metrics.level=none; }
`

// A reader follows one of the README's starts in an empty directory.
type reader struct {
	t    *testing.T
	dir  string
	env  []string
	hook *testbed.Webhook
}

func newReader(t *testing.T) *reader {
	t.Parallel()
	testbed.Program(t, "bash", "install bash")
	hook := testbed.StartWebhook(t)
	return &reader{t: t, dir: t.TempDir(), hook: hook, env: []string{
		"PATH=" + filepath.Dir(testbed.Binary(t, testbed.CLIPackage)) + ":" + os.Getenv("PATH"),
		"COLLECTOR=" + testbed.Binary(t, testbed.CollectorPackage),
		"ALERT_WEBHOOK=" + hook.URL,
		"JOBWATCH_CONSOLE=" + testbed.FreeAddress(t),
	}}
}

func (r *reader) shell(script string) *exec.Cmd {
	cmd := exec.Command("bash", "-e", "-c", readmeShell+script)
	cmd.Dir, cmd.Env = r.dir, r.env
	return cmd
}

func (r *reader) run(script string) {
	output, err := r.shell(script).CombinedOutput()
	require.NoError(r.t, err, string(output))
}

// follow runs the commands under a title. addresses has pairs of one in the README and the test's own.
func (r *reader) follow(title string, addresses ...string) {
	block := regexp.MustCompile(`(?s)\*\*` + title + "\\.\\*\\*.*?```sh\n(.*?)```").FindStringSubmatch(testbed.Read(r.t, "README.md"))
	require.NotNil(r.t, block, title)
	script := strings.NewReplacer(addresses...).Replace(block[1])
	testbed.StartProcess(r.t, r.shell(script)).WaitForLog("Everything is ready")
}

func TestTheREADMEsStartForLogFiles(t *testing.T) {
	r := newReader(t)
	r.run("mkdir logs && echo 'ERROR ledger write failed' > logs/server.log")
	r.follow("Log files")

	assert.Equal(t, "ledger write failed", r.hook.WaitFor(ruleName, alert.Firing).LatestError)
	r.run("jobwatch test")
}

func TestTheREADMEsStartForACrontab(t *testing.T) {
	r := newReader(t)
	testbed.Program(t, "openssl", "install openssl")
	address := testbed.FreeAddress(t)
	r.env = append(r.env, "JOBWATCH_CHECKIN="+address)
	r.run("echo '0 3 * * * cat no-ledger' > installed")
	r.follow("A crontab", "localhost:8471", address)

	// As cron would, without the shell's own key: set the variable, and run the entry.
	r.run(`export "$(grep ^JOBWATCH_BASE_URL= installed)"; ! sh -c "$(sed -n 's/^0 3 \* \* \* //p' installed)"`)
	assert.Contains(t, r.hook.WaitFor(alert.TypeFailed, alert.Firing).LatestError, "no-ledger")
}

func TestTheREADMEsStartForAnAPI(t *testing.T) {
	r := newReader(t)
	var api sample.GameAPI
	api.Add(failures("match-settlement", 7, time.Now())...)
	r.follow("An API", "https://api.example.invalid", testbed.Serve(t, &api))

	assert.EqualValues(t, 7, r.hook.WaitFor(ruleName, alert.Firing).Count)
}

package importer

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const (
	daily   = "[Timer]\nOnCalendar=daily\n"
	oneshot = "[Service]\nType=oneshot\nExecStart=/bin/echo a\n"

	dailyRun = "/bin/true run --job job --schedule daily --dialect systemd --timezone Local --grace "
	wrapped  = "ExecStart=\nExecStart=" + dailyRun + "2m -- "
	endOnly  = dailyRun + `32m -c "test \"$$SERVICE_RESULT\" = success ||`
)

// units has each file's text by its name.
type units map[string]string

// write returns the directory and the timer in it.
func (u units) write(t *testing.T) (dir, timer string) {
	dir = t.TempDir()
	for name, text := range u {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
		if strings.HasSuffix(name, ".timer") {
			timer = path
		}
	}
	return dir, timer
}

func TestDropIns(t *testing.T) {
	for name, c := range map[string]struct {
		units         units
		want, warning string
	}{
		"plain": {units{"job.timer": daily, "job.service": oneshot}, "EnvironmentFile=-%E/jobwatch/ping.env\n" + wrapped + "/bin/echo a\n", ""},
		"a continued line": {
			units{"job.timer": daily, "job.service": "[Service]\r\nExecStart=/bin/echo %n $A\\\r\n# why\r\n'b c'\r\n"}, wrapped + "/bin/echo %n $A 'b c'\n", "",
		},
		"an override and a prefix": {
			units{"job.timer": daily, "job.service": oneshot, "job.service.d/override.conf": "[Service]\nExecStart=\nExecStart=+/bin/echo b\n"},
			"ExecStart=+" + dailyRun + "2m -- /bin/echo b\n", "",
		},
		"several events, delayed": {
			units{"other.timer": daily + "OnBootSec=\nOnCalendar=Mon 3:00\nOnCalendar=*-*~1\nRandomizedDelaySec=1h 30min\nAccuracySec=10\nUnit=job.service\n", "job.service": oneshot},
			`--job job --schedule "Mon 3:00; *-*~1" --dialect systemd --timezone Local --grace 1h31m10s --`, "",
		},
		"a period":         {units{"job.timer": "[Timer]\nOnBootSec=1m\nOnUnitActiveSec=1d\n", "job.service": oneshot}, "--every 24h --grace 2m --", ""},
		"a pause":          {units{"job.timer": "[Timer]\nOnUnitInactiveSec=5m\n", "job.service": oneshot}, "--every 5m --grace 32m --", ""},
		"at boot":          {units{"job.timer": "[Timer]\nOnBootSec=5m\n", "job.service": oneshot}, "--schedule @reboot --", ""},
		"an instance":      {units{"job@eu.timer": daily, "job@.service": oneshot}, "--job job@eu ", ""},
		"a template":       {units{"job@.timer": daily, "job@.service": oneshot}, "--job %N ", "template"},
		"a condition":      {units{"job.timer": daily, "job.service": "[Unit]\nConditionACPower=true\n" + oneshot}, wrapped, "condition"},
		"no network":       {units{"job.timer": daily, "job.service": oneshot + "PrivateNetwork=yes\n"}, "ExecStopPost=-+" + endOnly, "PrivateNetwork"},
		"several commands": {units{"job.timer": daily, "job.service": oneshot + "ExecStart=/bin/echo b\n"}, "ExecStopPost=-" + endOnly, "several commands"},
		"a password":       {units{"job.timer": daily, "job.service": "[Service]\nExecStart=/bin/echo --password=hunter2secret\n"}, endOnly, "password"},
		"failure ignored":  {units{"job.timer": daily, "job.service": "[Service]\nExecStart=-/bin/false\n"}, endOnly, "prefix"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, timer := c.units.write(t)
			options := Options{Program: "/bin/true"}
			result, err := Timers([]string{timer}, options)
			require.NoError(t, err)
			assert.Contains(t, result.Text, c.want)
			assert.Equal(t, c.warning == "", len(result.Warnings) == 0, result.Warnings)
			assert.Contains(t, strings.Join(result.Warnings, ""), c.warning)

			path, _, _ := strings.Cut(strings.TrimPrefix(result.Text, "# "), "\n")
			require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
			require.NoError(t, os.WriteFile(path, []byte(result.Text), 0o644))
			again, err := Timers([]string{timer}, options)
			require.NoError(t, err)
			assert.Equal(t, result, again)

			service := strings.TrimSuffix(filepath.Base(filepath.Dir(path)), ".d")
			verify := exec.Command(testbed.Program(t, "systemd-analyze", "run .ci/install/packaging.sh"), "verify", "--man=no", service)
			verify.Env = []string{"SYSTEMD_UNIT_PATH=" + dir + ":"}
			complaints, err := verify.CombinedOutput()
			assert.NoError(t, err)
			assert.Empty(t, string(complaints))
		})
	}
}

func TestATimerThatCannotBeWatchedHoldsUpNoOther(t *testing.T) {
	_, good := units{"good.timer": daily, "good.service": oneshot}.write(t)
	for want, bad := range map[string]units{
		"job.service is not in": {"job.timer": daily},
		"which is no service":   {"job.timer": daily + "Unit=backup.target\n"},
		"not valid":             {"job.timer": "[Timer]\nOnCalendar=nightly\n", "job.service": oneshot},
		"time span":             {"job.timer": daily + "AccuracySec=1 fortnight\n", "job.service": oneshot},
		"IPAddressDeny":         {"job.timer": daily, "job.service": oneshot + "IPAddressDeny=any\n"},
		"no ExecStart":          {"job.timer": daily, "job.service": ""},
		"already":               {"job.timer": daily, "job.service": "[Service]\nExecStart=/usr/bin/jobwatch run -- a\n"},
		"the same service":      {"job.timer": daily + "Unit=good.service\n", "good.service": oneshot},
	} {
		_, timer := bad.write(t)
		result, err := Timers([]string{good, timer}, Options{Program: "jobwatch"})
		require.NoError(t, err)
		assert.Len(t, result.Jobs, 1)
		require.Len(t, result.Warnings, 1)
		assert.Contains(t, result.Warnings[0], timer+": left as it is: ")
		assert.Contains(t, result.Warnings[0], want)
	}
}

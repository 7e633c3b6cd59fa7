package sentry

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

// Sentry's native SDK starts Crashpad's handler with a URL that it makes of the DSN. Chromium has that
// handler too, and can be told to crash.
func TestACrashThatCrashpadUploadsIsTold(t *testing.T) {
	t.Parallel()
	browser := testbed.Program(t, "/usr/lib/chromium/chromium", ".ci/install/chromium.sh")
	s, home := startSite(t, nil), t.TempDir()
	database := filepath.Join(home, ".config/chromium/Crash Reports")

	crash := exec.CommandContext(t.Context(), browser, "--crash-test", "--enable-crash-reporter", "--headless", "--no-sandbox",
		"--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir="+filepath.Join(home, "profile"), "about:blank")
	crash.Env = []string{"HOME=" + home}
	output, err := crash.CombinedOutput()
	require.Error(t, err, "%s", output)

	// The settings begin with a marker and a version. The next bit allows uploads.
	settings, err := os.ReadFile(filepath.Join(database, "settings.dat"))
	require.NoError(t, err)
	settings[8] |= 1
	require.NoError(t, os.WriteFile(filepath.Join(database, "settings.dat"), settings, 0o600))

	// The handler lives for as long as it has a client.
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_SEQPACKET|syscall.SOCK_CLOEXEC, 0)
	require.NoError(t, err)
	client, served := os.NewFile(uintptr(ends[0]), "client"), os.NewFile(uintptr(ends[1]), "handler")
	defer client.Close()
	defer served.Close()
	handler := exec.Command(filepath.Join(filepath.Dir(browser), "chrome_crashpad_handler"), "--database="+database, "--no-rate-limit",
		"--initial-client-fd=3", "--url=http://"+s.address+"/api/1/minidump/?sentry_key="+key)
	handler.Env, handler.ExtraFiles = crash.Env, []*os.File{served}
	testbed.StartProcess(t, handler)

	a := s.hook.WaitFor(errorType, alert.Firing)
	assert.Regexp(t, `^the process crashed with SIG[A-Z]+ in chromium\+0x[0-9a-f]+$`, a.LatestError)
	assert.False(t, s.Stores("MDMP"))
}

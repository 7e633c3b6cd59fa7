package console

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

func TestThePageAndStatusShowEachPatternOfLogFiles(t *testing.T) {
	s, dir := newSite(t), t.TempDir()
	for name, line := range map[string]string{
		"arena.log":      "2026-10-18 12:00:04 INFO a match begins\n",
		"lobby.log":      `{"level":"info","msg":"a seat is taken"}` + "\n",
		"<b>chat<b>.log": "someone has spoken\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.Repeat(line, 20)), 0o600))
	}
	s.Config = testbed.Read(t, "examples/log-files.yaml")
	s.Args = []string{"--config", "yaml:receivers::log_tail::include: ['" + dir + "/*.log', '" + dir + "/typo/*.log']"}
	s.Start()
	b := s.browse()
	for _, text := range []string{"1 log pattern not read properly", "no file matches", "66% of 60 lines with a level", "<b>chat<b>.log: no level"} {
		b.waitForText(text)
	}
	evaluate[bool](b, "document.querySelector('details').open = true")
	b.waitForText("lobby.log")
	b.photograph("log-files")
	b.emulate(390, 800, "dark")
	assert.True(t, evaluate[bool](b, "document.documentElement.scrollWidth <= innerWidth"))
	b.photograph("log-files-phone")

	status := s.jobwatch(1, "status")
	assert.Regexp(t, `\*\.log +3 +json, \S+.* 0 KiB +66% of 60 lines`, status)
	assert.Contains(t, status, "typo/*.log: no file matches")
}

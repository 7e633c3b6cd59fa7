package fingerprint_test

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

// Each program fails in the function that its first argument names, with its second argument in the message.
func TestTracesOfRealPrograms(t *testing.T) {
	for _, runtime := range []struct {
		command, file, want string
	}{
		{"node", "room.js", "Error: tick failed | at tick room | at room | cause Error: no seat <*> | at seat room | at join room | at tick room"},
		{"java", "Room.java", "java.lang.RuntimeException: tick failed | at Room.tick | at Room.main | Caused by: java.lang.IllegalStateException: no seat <*> | at Room.seat | at Room.join | at Room.tick"},
		{"go run", "room.go", "panic: no seat <*> | at main.seat | at main.join | at main.main"},
		{"python3", "room.py", "ValueError: no seat <*> | at seat room | at join room | at tick room | RuntimeError: tick failed | at tick room | at <module> room"},
		{"lua", "room.lua", "room.lua: <*> no seat <*> | at seat room.lua | at join room.lua | at room.lua"},
	} {
		t.Run(runtime.command, func(t *testing.T) {
			words := strings.Fields(runtime.command)
			program := testbed.Program(t, words[0], "install it with the system's package manager")
			source, err := os.ReadFile(filepath.Join("testdata", runtime.file))
			require.NoError(t, err)
			crash := func(blankLines int, args ...string) string {
				command := exec.CommandContext(t.Context(), program, append(append(words[1:len(words):len(words)], runtime.file), args...)...)
				command.Dir = t.TempDir()
				moved := strings.Repeat("\n", blankLines) + string(source)
				require.NoError(t, os.WriteFile(filepath.Join(command.Dir, runtime.file), []byte(moved), 0o644))
				trace, err := command.CombinedOutput()
				require.Error(t, err)
				t.Logf("%s", trace)
				return normalise(string(trace))
			}

			first := crash(0, "join", "17")
			assert.True(t, strings.HasSuffix(first, runtime.want), "got  %s\nwant %s", first, runtime.want)
			assert.Equal(t, first, crash(9, "join", "20431"), "another directory, other lines, another value")
			assert.NotEqual(t, first, crash(0, "swap", "17"), "the same text from another caller")
		})
	}
}

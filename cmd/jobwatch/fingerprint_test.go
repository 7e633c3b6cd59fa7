package main

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/text/fingerprint"
)

func TestFingerprintPrintsALinePerRecord(t *testing.T) {
	for name, c := range map[string]struct {
		input string
		args  []string
		want  []string
	}{
		"nothing":            {},
		"blank and unended":  {input: "a 1\n\nb", want: []string{"a <*>", "", "b"}},
		"saved on Windows":   {input: "\ufeffa 1\r\nb\r\n", want: []string{"a <*>", "b"}},
		"UTF-16":             {input: "\xff\xfea\x00\n\x00b\x00", want: []string{"a", "b"}},
		"a very long line":   {input: "a " + strings.Repeat("1 ", 1<<20) + "\nb\n", want: []string{"a <*>", "b"}},
		"a trace as a whole": {input: "Error: x\n  at f (/a/b.js:1:2)\n", args: []string{"--whole"}, want: []string{"Error: x | at f b"}},
	} {
		t.Run(name, func(t *testing.T) {
			var got, want strings.Builder
			command := newFingerprintCommand()
			command.SetIn(strings.NewReader(c.input))
			command.SetOut(&got)
			command.SetArgs(append([]string{}, c.args...))
			require.NoError(t, command.Execute())

			for _, text := range c.want {
				want.WriteString(fingerprint.Format(fingerprint.Sum([]byte(text))) + "\t" + text + "\n")
			}
			assert.Equal(t, want.String(), got.String())
		})
	}
}

func TestFingerprintReportsUnreadableInput(t *testing.T) {
	broken := errors.New("broken")
	require.ErrorIs(t, fingerprintLines(io.Discard, iotest.ErrReader(broken)), broken)
	require.ErrorIs(t, fingerprintWhole(io.Discard, iotest.ErrReader(broken)), broken)
}

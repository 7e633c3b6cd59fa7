package fingerprint_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/testutil/golden"
	"github.com/jobwatch/jobwatch/internal/text/fingerprint"
)

// maxOutput is the text's own bound, plus the line and the frames that may be under way when it is reached.
const maxOutput = 12 << 10

// A changed line in the file renames stored incidents: it needs a new Version, not -update.
func TestVersionIsPinned(t *testing.T) {
	var got []byte
	for _, occurrences := range slices.Concat(messages, traces) {
		text := fingerprint.Append(nil, occurrences[0], "")
		got = fmt.Appendf(got, "%s\t%s\n", fingerprint.Format(fingerprint.Sum(text)), text)
	}
	golden.Assert(t, fmt.Sprintf("version%d.golden", fingerprint.Version), got)
}

func TestFormatKeepsLeadingZeros(t *testing.T) {
	assert.Equal(t, "00000000000000ab", fingerprint.Format(0xab))
}

func TestAppendDoesNotAllocate(t *testing.T) {
	inputs := slices.Concat(slices.Concat(messages, traces)...)
	dst := make([]byte, 0, maxOutput)
	assert.Zero(t, testing.AllocsPerRun(5, func() {
		for _, input := range inputs {
			fingerprint.Append(dst, input, input)
		}
	}))
}

var hugeParts = []string{"a", "word ", "1 ", `"`, " 'a", "a [b", "a{", "“", "a:", "=", "玩", "-", "x=. ", "\n", "\xff", "at a.b(C.java:1)\nCaused by: x\n"}

func TestHugeInputGivesBoundedText(t *testing.T) {
	for _, part := range hugeParts {
		input := strings.Repeat(part, 1<<20)
		assert.Less(t, len(fingerprint.Append(nil, input, input)), maxOutput, part)
	}
}

func FuzzAppend(f *testing.F) {
	for _, occurrences := range slices.Concat(messages, traces) {
		f.Add(occurrences[0], occurrences[len(occurrences)-1])
	}
	f.Fuzz(func(t *testing.T, message, stack string) {
		text := string(fingerprint.Append(nil, message, stack))
		if strings.ContainsAny(text, "\r\n\t\x1b") || !utf8.ValidString(text) || len(text) > maxOutput {
			t.Errorf("not a short line of text: %q", text)
		}
		const prefix = "kept <*>"
		if got := string(fingerprint.Append([]byte(prefix), message, stack)); got != prefix+text {
			t.Errorf("depends on dst: %q, alone %q", got, text)
		}
	})
}

func BenchmarkAppend(b *testing.B) {
	run := func(name, input string) {
		b.Run(name, func(b *testing.B) {
			dst := make([]byte, 0, maxOutput)
			b.ReportAllocs()
			for b.Loop() {
				fingerprint.Sum(fingerprint.Append(dst, input, ""))
			}
		})
	}
	run("message", "settlement of match 8f3a2c91 failed for player 76561198000000001: timeout after 5000 ms to 10.0.3.17")
	run("trace", traces[0][0])
	for _, part := range hugeParts {
		run(fmt.Sprintf("huge %q", part), strings.Repeat(part, 1<<20))
	}
}

package heartbeat

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const longList = 2*jobsPerDocument + 1

// listOf repeats an item, in which %d is its number.
func listOf(head, item string) string {
	var text strings.Builder
	text.WriteString(head)
	for i := range longList {
		fmt.Fprintf(&text, item, i)
	}
	return text.String()
}

func TestALongListIsReadInPartsAsItWouldBeWhole(t *testing.T) {
	for name, test := range map[string]struct {
		text   string
		splits bool
	}{
		"bare":                   {listOf("# - a comment\n", "- name: j%d\n  every: 1d\n  fail_after: 2\n"), true},
		"under its key":          {listOf("jobs:\r\n", "  - {name: j%d, every: 1h}\r\n"), true},
		"with an anchor":         {listOf("- &base {name: base, every: 1d}\n", "- {<<: *base, name: j%d}\n"), true},
		"with a list in a block": {listOf("", "- name: j%d\n  runbook: |+\n    - look\n\n"), true},
		"with a dash in a quote": {listOf("", "- name: j%d\n  runbook: 'look\n- then\n- mend'\n"), false},
	} {
		t.Run(name, func(t *testing.T) {
			want, err := decodeDocuments(strings.NewReader(test.text))
			require.NoError(t, err)
			got, err := DecodeJobs([]byte(test.text))
			require.NoError(t, err)
			assert.Equal(t, want, got)
			_, err = decodeDocuments(splitList([]byte(test.text)))
			assert.Equal(t, test.splits, err == nil, err)
		})
	}
}

func TestAMistakeInALongListHasItsOwnLine(t *testing.T) {
	_, err := DecodeJobs([]byte(listOf("", "- name: j%d\n") + "- nme: last\n"))
	assert.ErrorContains(t, err, fmt.Sprintf("line %d:", longList+1))
}

package redact

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/testutil/canary"
)

// TestTheOutputOfRealTools counts leaked secrets and destroyed phrases in what testdata/tools/record.py has recorded.
func TestTheOutputOfRealTools(t *testing.T) {
	type rates struct{ leaked, secrets, destroyed, needed int }
	for set, want := range map[string]rates{"first": {0, 90, 0, 210}, "second": {0, 93, 0, 180}, "third": {1, 75, 1, 153}} {
		recorded, err := os.ReadFile("testdata/tools/" + set + ".jsonl")
		require.NoError(t, err)
		var got rates
		for line := range strings.Lines(string(recorded)) {
			var run struct {
				Output string   `json:"output"`
				Needed []string `json:"needed"`
			}
			require.NoError(t, json.Unmarshal([]byte(line), &run))
			shown := Redactor{}.All(run.Output)
			if canary.Shows(run.Output) {
				got.secrets++
			}
			if canary.Shows(shown) {
				got.leaked++
				t.Logf("leaked: %s", shown)
			}
			for _, phrase := range run.Needed {
				got.needed++
				if !strings.Contains(shown, phrase) {
					got.destroyed++
					t.Logf("destroyed %q: %s", phrase, shown)
				}
			}
		}
		assert.Equal(t, want, got, set)
	}
}

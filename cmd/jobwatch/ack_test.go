package main

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/console/consoleapi"
)

func TestResolvingADigestSaysWhichIncidentsThatWentTo(t *testing.T) {
	acted := consoleapi.ActedOn{Members: []string{"a", "b"}, LeftOut: []string{"c"}}
	acted.IncidentKey, acted.Summary = "digest:1", "3 jobs failed"
	output, err := askConsole(t, func(*http.Request) any { return acted }, "resolve", "digest:1")
	require.NoError(t, err)
	assert.Equal(t, `digest:1 is resolved in part: 3 jobs failed
That went to 2 incidents of the digest, counting any that were sent singly before it.
It did not go to c, which has also failed in another way.
`, output)
}

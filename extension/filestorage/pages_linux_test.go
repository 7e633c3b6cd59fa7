package filestorage

import (
	"bytes"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/extension/xextension/storage"
)

func TestALargeFileDoesNotStayResident(t *testing.T) {
	const values = 12_000
	dir, value := t.TempDir(), bytes.Repeat([]byte("v"), 4000)
	var writes, reads []*storage.Operation
	for n := range values {
		writes = append(writes, storage.SetOperation(strconv.Itoa(n), value))
		reads = append(reads, storage.GetOperation(strconv.Itoa(n)))
	}
	h := start(t, dir)
	limit := residentFileBytes() + 2*maxGrowth
	require.NoError(t, h.Batch(t.Context(), writes...))
	h.kill()

	h = start(t, dir)
	assert.Less(t, residentFileBytes(), limit, "after a start")
	require.NoError(t, h.Batch(t.Context(), reads...))
	assert.Less(t, residentFileBytes(), limit, "after reading it all")
	for _, read := range reads {
		require.Equal(t, value, read.Value)
	}
}

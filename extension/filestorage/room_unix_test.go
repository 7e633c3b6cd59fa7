//go:build linux || darwin

package filestorage

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"golang.org/x/sys/unix"
)

func TestAStoreThatHasFilledUpCanBeDrained(t *testing.T) {
	dir := t.TempDir()
	h := startLogging(t, dir)
	var former unix.Rlimit
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &former))
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 5 << 20, Max: former.Max}))
	t.Cleanup(func() { require.NoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &former)) })

	var drain []*storage.Operation
	for key := "0"; h.Set(t.Context(), key, make([]byte, 20<<10)) == nil; key = fmt.Sprint(len(drain)) {
		drain = append(drain, storage.DeleteOperation(key))
	}
	require.Greater(t, len(drain), 100)
	h.kill()

	h = start(t, dir)
	require.Len(t, h.keys(t), len(drain)+2)
	require.NoError(t, h.Batch(t.Context(), drain...))
	assert.Equal(t, []string{"a", "b"}, h.keys(t))
}

func TestRoomIsThatOfTheDisk(t *testing.T) {
	dir := t.TempDir()
	assert.True(t, canGrow(dir, 1))
	assert.False(t, canGrow(dir, math.MaxUint64))
	assert.False(t, canGrow(dir+"/absent", 1))
}

//go:build unix

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAZoneWithoutANameIsNotTakenForUTC(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Symlink("/usr/share/zoneinfo/Europe/London", filepath.Join(dir, "link")))
	for _, zone := range []string{"Europe/London", "Etc/UTC"} {
		data, err := os.ReadFile("/usr/share/zoneinfo/" + zone)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, filepath.Base(zone)), data, 0o600))
	}
	for file, want := range map[string]string{"link": "Europe/London", "UTC": "", "missing": ""} {
		name, err := systemZone(filepath.Join(dir, file))
		require.NoError(t, err, file)
		assert.Equal(t, want, name, file)
	}
	_, err := systemZone(filepath.Join(dir, "London"))
	assert.ErrorContains(t, err, "give --timezone")
}

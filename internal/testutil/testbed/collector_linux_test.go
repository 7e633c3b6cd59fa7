package testbed

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
)

// It uses dd, since a collector with the race detector cannot start under a cap.
func TestACapEndsOnlyAProcessThatExceedsIt(t *testing.T) {
	SkipIfShort(t)
	c := Collector{CapMiB: 64, t: t}
	allocate := func(size string) error {
		words := append(c.capCommand(), "dd", "if=/dev/zero", "of=/dev/null", "count=1", "bs="+size)
		return exec.Command(words[0], words[1:]...).Run()
	}
	assert.NoError(t, allocate("32M"))
	assert.Error(t, allocate("128M"))
}

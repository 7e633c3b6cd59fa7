package postgresstorage

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func beginOwnership() (*ownership, chan error) {
	losses := make(chan error, 2)
	t := newOwnership(10*time.Second, func(cause error) { losses <- cause })
	t.begin(time.Now())
	return t, losses
}

func TestOwnershipEndsBeforeTheLeaseCountedFromTheRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ownership, losses := beginOwnership()
		time.Sleep(5 * time.Second)
		asked := time.Now()
		time.Sleep(3 * time.Second) // The answer is slow.
		ownership.extend(asked)
		assert.True(t, ownership.held())

		assert.Equal(t, errExpired, <-losses)
		assert.Equal(t, 9*time.Second, time.Since(asked))
		assert.False(t, ownership.held())
	})
}

func TestLostOwnershipIsReportedOnceAndNeverResumes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ownership, losses := beginOwnership()
		ownership.lose(errTaken)
		ownership.extend(time.Now())
		assert.False(t, ownership.held())

		ownership.lose(errRewound)
		time.Sleep(time.Minute)
		assert.Equal(t, errTaken, <-losses)
		assert.Empty(t, losses)
	})
}

func TestReleasedOwnershipIsNoLoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ownership, losses := beginOwnership()
		ownership.end()
		time.Sleep(time.Minute)
		assert.Empty(t, losses)
	})
}

package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLinesStayWholeAndAPromptStillShows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shared strings.Builder
		stdout, stderr := &lineWriter{to: &shared}, &lineWriter{to: &shared}
		write := func(w *lineWriter, text string) {
			_, err := w.Write([]byte(text))
			require.NoError(t, err)
		}
		write(stdout, "one\ntw")
		write(stderr, "oops\n")
		write(stdout, "o\nGo on? ")
		time.Sleep(lineWait)
		synctest.Wait()
		assert.Equal(t, "one\noops\ntwo\nGo on? ", shared.String())
	})
}

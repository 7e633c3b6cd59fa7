package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStreamsAreCopiedInTheOrderOfTheirWrites(t *testing.T) {
	for first := range 2 {
		var shared strings.Builder
		streams := make([]*stream, 2)
		for i := range streams {
			reader, writer, err := os.Pipe()
			require.NoError(t, err)
			t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
			streams[i] = &stream{reader: reader, writer: writer, lines: lineWriter{to: &shared}}
		}
		ended, running, err := os.Pipe()
		require.NoError(t, err)
		queue := watchArrivals(streams, ended)

		// The job is over before jobwatch gets the CPU.
		_, err = streams[first].writer.WriteString("one\n")
		require.NoError(t, err)
		_, err = streams[1-first].writer.WriteString("two\n")
		require.NoError(t, err)
		require.NoError(t, running.Close())
		queue.copyInOrder()
		require.NoError(t, ended.Close())
		assert.Equal(t, "one\ntwo\n", shared.String())
	}
}

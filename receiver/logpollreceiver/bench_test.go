package logpollreceiver

import (
	"bytes"
	"fmt"
	"maps"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/rows"
)

// BenchmarkPresets turns each mock's replies into log records, from memory.
func BenchmarkPresets(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(mocks)) {
		config, err := loadConfig(fmt.Sprintf("endpoint: https://logs.example.invalid\npreset: %s\nquery: %q\n%s", name, testQuery, projects[name]))
		require.NoError(b, err)
		for _, total := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(name, "/", total), func(b *testing.B) {
				pages := replies(b, config, total)
				b.ReportAllocs()
				for b.Loop() {
					require.Equal(b, total, decodeAll(b, config.Mapping, pages))
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*total), "ns/row")
			})
		}
	}
}

// replies returns full pages of the preset's mock.
func replies(b *testing.B, config *Config, total int) (pages [][]byte) {
	requester, err := newRequester(config)
	require.NoError(b, err)
	at, size := pageRequest{from: ago(time.Hour), to: ago(0)}, 1000
	switch config.Preset {
	case "gcp":
		at.token = `"0"`
	case "sentry":
		size = 100
	}
	for page := range slices.Chunk(series("evt-", total, ago(30*time.Minute), 10*time.Millisecond), size) {
		request, err := requester.request(b.Context(), at)
		require.NoError(b, err)
		reply := httptest.NewRecorder()
		mocks[config.Preset](b, reply, request, page)
		pages = append(pages, reply.Body.Bytes())
	}
	return pages
}

func decodeAll(b *testing.B, mapping rows.Mapping, pages [][]byte) (count int) {
	decoder, err := rows.NewDecoder(mapping, "0123456789abcdef")
	require.NoError(b, err)
	arrival := time.Now()
	for _, page := range pages {
		_, records := record.NewBatch()
		_, err := decoder.Decode(bytes.NewReader(page), func(row *rows.Row) error {
			row.CopyTo(records.AppendEmpty(), arrival)
			return nil
		})
		require.NoError(b, err)
		count += records.Len()
	}
	return count
}

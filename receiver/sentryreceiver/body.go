package sentryreceiver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/semaphore"
)

const (
	// maxMemory is what one project's requests may hold of their bodies, each counted as requestMemory more.
	maxMemory     = 64 << 20
	requestMemory = 64 << 10
	// maxWindows is how many of its Brotli and Zstandard bodies are read at once. Each needs up to maxWindow bytes.
	maxWindows = 4
	maxWindow  = 16 << 20
)

var (
	errNoMemory = errors.New("the project has too many requests under way")
	errEncoding = errors.New("the Content-Encoding must be gzip, deflate, br or zstd")
)

// memory bounds what a project's requests take.
type memory struct{ bytes, windows *semaphore.Weighted }

func newMemory() *memory {
	return &memory{semaphore.NewWeighted(maxMemory), semaphore.NewWeighted(maxWindows)}
}

// A lease is one request's share of its project's memory.
type lease struct {
	*memory
	held int64
}

// reserve never waits, since requests that each held a part would wait for each other.
func (l *lease) reserve(bytes int) error {
	if !l.bytes.TryAcquire(int64(bytes)) {
		return errNoMemory
	}
	l.held += int64(bytes)
	return nil
}

func (l *lease) release() { l.bytes.Release(l.held) }

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

// decompress calls read with the request's plain body.
func (m *memory) decompress(ctx context.Context, req *http.Request, read func(io.Reader) error) error {
	switch encoding := strings.ToLower(req.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
		return read(req.Body)
	case "gzip":
		plain := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(plain)
		if err := plain.Reset(req.Body); err != nil {
			return fmt.Errorf("the body is not gzip: %w", err)
		}
		return read(plain)
	case "deflate":
		plain, err := zlib.NewReader(req.Body)
		if err != nil {
			return fmt.Errorf("the body is not deflate: %w", err)
		}
		return read(plain)
	case "br":
		return m.withWindow(ctx, func() error { return read(brotli.NewReader(req.Body)) })
	case "zstd":
		return m.withWindow(ctx, func() error {
			plain, err := zstd.NewReader(req.Body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
			if err != nil {
				return err
			}
			defer plain.Close()
			return read(plain)
		})
	}
	return errEncoding
}

func (m *memory) withWindow(ctx context.Context, read func() error) error {
	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	if m.windows.Acquire(ctx, 1) != nil {
		return errNoMemory
	}
	defer m.windows.Release(1)
	return read()
}

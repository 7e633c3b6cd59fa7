package promise

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

// A world is a collector, across its restarts, and all that is around it. It needs a synctest bubble.
type world struct {
	t        *testing.T
	configs  []string
	storage  *storetest.Host
	internet *http.ServeMux
	logger   *zap.Logger
	warnings *observer.ObservedLogs
	// collector is nil while jobwatch is down.
	collector *collector
}

// startWorld starts a collector with that configuration over the base, and an exporter for each destination.
func startWorld(t *testing.T, config string, destinations ...*destination) *world {
	t.Helper()
	return startLayers(t, []string{config}, destinations)
}

// startLayers is startWorld for several configurations, each over the one before.
func startLayers(t *testing.T, configs []string, destinations []*destination) *world {
	t.Helper()
	core, warnings := observer.New(zap.WarnLevel)
	w := &world{t: t, storage: storetest.NewHost(), internet: http.NewServeMux(), logger: zap.New(core), warnings: warnings}
	var ids []string
	for _, d := range destinations {
		d.t = t
		w.internet.Handle(d.host()+"/", d)
		w.configs = append(w.configs, d.config())
		ids = append(ids, d.id())
	}
	w.configs = append(w.configs, "service::pipelines::logs/alerts::exporters: ["+strings.Join(ids, ", ")+"]")
	w.configs = append(w.configs, configs...)
	w.start()
	t.Cleanup(w.stop)
	return w
}

// inWorld runs a test in a bubble of its own.
func inWorld(t *testing.T, config string, destinations []*destination, test func(*testing.T, *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, startWorld(t, config, destinations...)) })
}

func (w *world) start() {
	w.t.Helper()
	w.collector = startCollector(w.t, w.storage, w.internet, w.logger, w.configs...)
	synctest.Wait()
}

func (w *world) stop() {
	if w.collector != nil {
		require.NoError(w.t, w.collector.service.Shutdown(context.Background()))
		w.collector = nil
	}
}

func (w *world) kill() {
	synctest.Wait()
	w.storage = w.collector.kill()
	w.collector = nil
}

// send hands over one batch, and lets the collector do all that takes no time.
func (w *world) send(records ...record) {
	w.t.Helper()
	require.NoError(w.t, w.collector.input.ConsumeLogs(w.t.Context(), batchOf(w.t, records...)))
	synctest.Wait()
}

// sendEach sends the records a second apart, each dated when it is sent.
func (w *world) sendEach(records ...record) {
	w.t.Helper()
	for _, r := range records {
		time.Sleep(time.Second)
		r.at = time.Now()
		w.send(r)
	}
}

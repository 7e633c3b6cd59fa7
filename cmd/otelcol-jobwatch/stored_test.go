package main

import (
	"bytes"
	"context"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/connector/connectortest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/extension/extensioncapabilities"
	"go.opentelemetry.io/collector/extension/extensiontest"
	"go.opentelemetry.io/collector/processor/processortest"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/configtest"
	"github.com/jobwatch/jobwatch/internal/testutil/odd"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const module = "github.com/jobwatch/jobwatch"

// ownFormats are the parts that are neither a table nor a cell. Each has a round trip in its own tests.
var ownFormats = []string{"*clock.Clock", "*novelty.Memory", "*pace.Quota", "*runlog.Log", "*seen.Set"}

// ownComponents starts each of jobwatch's components that can keep state, with all of that state in use.
func ownComponents(t *testing.T) map[component.Type]component.Component {
	all, err := components()
	require.NoError(t, err)
	nowhere := "http://" + testbed.FreeAddress(t)
	configs := map[string]string{
		"log_poll":      "endpoint: " + nowhere,
		"log_tail":      "include: [" + t.TempDir() + "/log]",
		"checkin":       "{endpoint: 'localhost:0', signing: {secrets: [" + plausible("SECRET") + "]}}",
		"webhook":       "{url: " + nowhere + ", fallback: {url: " + nowhere + "}}",
		"alert_console": "endpoint: localhost:0",
	}
	started, next, ctx := map[component.Type]component.Component{}, consumertest.NewNop(), t.Context()
	start := func(factory component.Factory, source string, create func(component.Config) (component.Component, error)) {
		name := factory.Type().String()
		if !strings.HasPrefix(source, module) || strings.HasSuffix(name, "_storage") || name == "sentry" {
			return
		}
		config := factory.CreateDefaultConfig()
		require.NoError(t, configtest.Load(config, configs[name]), name)
		c, err := create(config)
		require.NoError(t, err, name)
		require.NoError(t, c.Start(ctx, storetest.NewHost()), name)
		t.Cleanup(func() { assert.NoError(t, c.Shutdown(context.Background())) })
		if watcher, ok := c.(extensioncapabilities.PipelineWatcher); ok {
			require.NoError(t, watcher.Ready())
		}
		started[factory.Type()] = c
	}
	for name, f := range all.Receivers {
		start(f, all.ReceiverModules[name], func(config component.Config) (component.Component, error) {
			return f.CreateLogs(ctx, receivertest.NewNopSettings(name), config, next)
		})
	}
	for name, f := range all.Processors {
		start(f, all.ProcessorModules[name], func(config component.Config) (component.Component, error) {
			return f.CreateLogs(ctx, processortest.NewNopSettings(name), config, next)
		})
	}
	for name, f := range all.Connectors {
		start(f, all.ConnectorModules[name], func(config component.Config) (component.Component, error) {
			return f.CreateLogsToLogs(ctx, connectortest.NewNopSettings(name), config, next)
		})
	}
	for name, f := range all.Exporters {
		start(f, all.ExporterModules[name], func(config component.Config) (component.Component, error) {
			return f.CreateLogs(ctx, exportertest.NewNopSettings(name), config)
		})
	}
	for name, f := range all.Extensions {
		start(f, all.ExtensionModules[name], func(config component.Config) (component.Component, error) {
			return f.Create(ctx, extensiontest.NewNopSettings(name), config)
		})
	}
	return started
}

// findParts looks through a component's fields for its layout, and adds the type of each part to found.
func findParts(v reflect.Value, visited map[uintptr]bool, found map[string]reflect.Type) {
	switch {
	case v.Type() == reflect.TypeFor[store.Layout]():
		for name, part := range v.FieldByName("Parts").Seq2() {
			found[name.String()] = part.Elem().Type()
		}
	case v.Kind() == reflect.Pointer && !v.IsNil() && !visited[v.Pointer()]:
		visited[v.Pointer()] = true
		findParts(v.Elem(), visited, found)
	case v.Kind() == reflect.Struct && strings.HasPrefix(v.Type().PkgPath(), module):
		for _, field := range v.Fields() {
			findParts(field, visited, found)
		}
	}
}

// tableOrCell returns the [store.Table] or [store.Cell] that a part is, or embeds.
func tableOrCell(part reflect.Type) (reflect.Type, bool) {
	if part.Kind() == reflect.Pointer {
		return tableOrCell(part.Elem())
	}
	if part.PkgPath() == reflect.TypeFor[store.Layout]().PkgPath() {
		return part, true
	}
	for field := range part.Fields() {
		if field.Anonymous {
			return tableOrCell(field.Type)
		}
	}
	return nil, false
}

func TestEveryStoredTypeIsReadBackAsItWasWritten(t *testing.T) {
	for name, c := range ownComponents(t) {
		require.NoError(t, c.Shutdown(t.Context()))
		parts := map[string]reflect.Type{}
		findParts(reflect.ValueOf(c), map[uintptr]bool{}, parts)
		require.NotEmpty(t, parts, name)
		for partName, part := range parts {
			t.Run(name.String()+"/"+partName, func(t *testing.T) {
				if container, ok := tableOrCell(part); ok {
					assertRoundTrips(t, container)
				} else {
					assert.Contains(t, ownFormats, part.String())
				}
			})
		}
	}
	t.Run("blobs", func(t *testing.T) { assertRoundTrips(t, reflect.TypeFor[store.Cell[alert.Alert]]()) })
}

func assertRoundTrips(t *testing.T, container reflect.Type) {
	random := rand.New(rand.NewPCG(1, 2))
	unstored := cmp.FilterPath(func(path cmp.Path) bool {
		field, ok := path.Last().(cmp.StructField)
		if !ok {
			return false
		}
		declared := path.Index(-2).Type().Field(field.Index())
		return !declared.IsExported() && !declared.Anonymous
	}, cmp.Ignore())
	embedded := cmp.Exporter(func(reflect.Type) bool { return true })
	for range 200 {
		before, after := reflect.New(container), reflect.New(container)
		var key []reflect.Value
		set := before.MethodByName("Set")
		if !set.IsValid() {
			set, key = before.MethodByName("Put"), []reflect.Value{reflect.ValueOf(odd.New[string](random))}
		}
		value := reflect.New(set.Type().In(len(key))).Elem()
		odd.Fill(random, value)
		set.Call(append(key, value))

		var written bytes.Buffer
		require.NoError(t, before.Interface().(store.Part).WriteSnapshot(&written))
		require.NoError(t, after.Interface().(store.Part).Replay(written.Bytes()))
		got := after.MethodByName("Get").Call(key)[0]
		require.Empty(t, cmp.Diff(value.Interface(), got.Interface(), unstored, embedded, cmpopts.EquateEmpty()))
	}
}

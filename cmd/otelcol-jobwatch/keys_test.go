package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"

	"github.com/jobwatch/jobwatch/internal/testutil/configtest"
)

func assertChecksKeys[F component.Factory](t *testing.T, factories map[component.Type]F, sources map[component.Type]string) {
	for name, factory := range factories {
		if strings.HasPrefix(sources[name], module) {
			assert.ErrorContains(t, configtest.Unmarshal(factory.CreateDefaultConfig(), "typo: 1"), "typo is not a key", name)
		}
	}
}

// A component that fails this lacks an Unmarshal method that calls check.Unmarshal, and so also
// reads a bare number as nanoseconds.
func TestEveryOwnComponentChecksItsKeys(t *testing.T) {
	all, err := components()
	require.NoError(t, err)
	assertChecksKeys(t, all.Receivers, all.ReceiverModules)
	assertChecksKeys(t, all.Processors, all.ProcessorModules)
	assertChecksKeys(t, all.Connectors, all.ConnectorModules)
	assertChecksKeys(t, all.Exporters, all.ExporterModules)
	assertChecksKeys(t, all.Extensions, all.ExtensionModules)
}

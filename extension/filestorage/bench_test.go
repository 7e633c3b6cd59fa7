package filestorage

import (
	"testing"

	contrib "github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensiontest"
)

// BenchmarkCheck measures the two looks at a file that each read or write takes.
func BenchmarkCheck(b *testing.B) {
	config := contrib.NewFactory().CreateDefaultConfig().(*contrib.Config)
	config.Directory = b.TempDir()
	e, err := newExtension(b.Context(), extensiontest.NewNopSettings(NewFactory().Type()), config, nil)
	require.NoError(b, err)
	opened, err := e.GetClient(b.Context(), component.KindProcessor, component.MustNewID("incident"), "")
	require.NoError(b, err)
	for b.Loop() {
		require.NoError(b, opened.(*client).check(b.Context()))
	}
	require.NoError(b, opened.Close(b.Context()))
}

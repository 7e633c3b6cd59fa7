package main

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.opentelemetry.io/collector/confmap/provider/yamlprovider"
	"go.opentelemetry.io/collector/featuregate"
	"go.opentelemetry.io/collector/otelcol"
)

const root = "../.."

var (
	yamlBlock   = regexp.MustCompile("(?s)```yaml\n(.*?)```")
	collectorly = regexp.MustCompile(`(?m)^(receivers|processors|connectors|exporters|extensions|service):`)
	unsetEnv    = regexp.MustCompile(`\$\{env:(\w+)\}`)
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

// files yields the text of each of the repository's files with that ending.
func files(t *testing.T, ending string) map[string]string {
	texts := map[string]string{}
	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.Name() == "node_modules" || entry.Name() == "_build" || entry.Name() == "bin") {
			return filepath.SkipDir
		}
		if err == nil && strings.HasSuffix(path, ending) {
			var data []byte
			data, err = os.ReadFile(path)
			texts[path] = string(data)
		}
		return err
	}))
	require.NotEmpty(t, texts)
	return texts
}

func plausible(variable string) string {
	for ending, value := range map[string]string{
		"DSN": "postgres://db.example.invalid/jobwatch", "JOBWATCH_GATEWAY": "gateway.example.invalid:4319", "CHAT": "-1001", "CHAT_ID": "-1001",
		"SECRET": "whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIzNDU2Nzg5", "KEY": "0123456789abcdef0123456789abcdef", "TOKEN": "0123456789abcdef0123456789abcdef",
	} {
		if strings.HasSuffix(variable, ending) {
			return value
		}
	}
	return "https://service.example.invalid/path"
}

// load checks a whole configuration as the collector does, and a fragment component by component.
func load(t *testing.T, text string) {
	for _, match := range unsetEnv.FindAllStringSubmatch(text, -1) {
		t.Setenv(match[1], plausible(match[1]))
	}
	if strings.Contains(text, "GCP_KEY_FILE") {
		t.Setenv("GCP_KEY_FILE", filepath.Join("testdata", "service-account.json"))
	}
	// The docs say to set this gate along with these keys.
	require.NoError(t, featuregate.GlobalRegistry().Set("extension.healthcheck.useComponentStatus", strings.Contains(text, "component_health")))
	factories, err := components()
	require.NoError(t, err)
	provider, err := otelcol.NewConfigProvider(otelcol.ConfigProviderSettings{ResolverSettings: confmap.ResolverSettings{
		URIs:              []string{"yaml:" + text},
		ProviderFactories: []confmap.ProviderFactory{envprovider.NewFactory(), yamlprovider.NewFactory()},
	}})
	require.NoError(t, err)
	config, err := provider.Get(context.Background(), factories)
	require.NoError(t, err)
	if len(config.Service.Pipelines) > 0 && len(config.Receivers) > 0 && len(config.Exporters) > 0 {
		require.NoError(t, confmap.Validate(config))
	}
	for _, section := range []map[component.ID]component.Config{config.Receivers, config.Processors, config.Connectors, config.Exporters, config.Extensions} {
		for id, settings := range section {
			// file_storage checks that its directory exists.
			if id.Type().String() != "file_storage" {
				assert.NoError(t, confmap.Validate(settings), id)
			}
		}
	}
}

func TestEveryConfigurationInTheExamplesAndDocsLoads(t *testing.T) {
	for path, text := range files(t, ".yaml") {
		if collectorly.MatchString(text) && !strings.Contains(text, "gomod:") && !strings.Contains(path, "testdata") {
			t.Run(path, func(t *testing.T) { load(t, text) })
		}
	}
	for path, text := range files(t, ".md") {
		for _, block := range yamlBlock.FindAllStringSubmatch(text, -1) {
			if collectorly.MatchString(block[1]) && !strings.Contains(block[1], "gomod:") {
				t.Run(path, func(t *testing.T) { load(t, block[1]) })
			}
		}
	}
}

// anchors returns those that GitHub makes of a page's headings.
func anchors(page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func TestEveryLinkInTheDocsLeadsToItsFileAndHeading(t *testing.T) {
	pages := files(t, ".md")
	for path, text := range pages {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target, anchor := path, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			_, err := os.Stat(target)
			assert.NoError(t, err, path)
			if anchor != "" {
				assert.Contains(t, anchors(pages[target]), anchor, "%s links to %s", path, target)
			}
		}
	}
}

// Package partial reads some of a collector's configuration, so that the secrets in the rest need not be at hand.
package partial

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.opentelemetry.io/collector/confmap/provider/fileprovider"
	"go.opentelemetry.io/collector/confmap/provider/yamlprovider"
	"go.uber.org/zap"
)

// A Need is some keys of the components of one type, under a top-level section such as "exporters".
type Need struct {
	Section string
	// Type is a component's type, or under "service" one of its keys. "" is any type that no earlier need names.
	Type string
	// Key selects keys. Nil takes them all.
	Key func(key string) bool
	// Nested has further keys, each with those of its own that are needed.
	Nested map[string][]string
}

// Keys returns a [Need.Key] for these.
func Keys(keys ...string) func(string) bool {
	return func(key string) bool { return slices.Contains(keys, key) }
}

// Load resolves the ${…} in what is needed of a file, and drops the rest. The logger is warned of unset variables.
func Load(ctx context.Context, file string, logger *zap.Logger, needs ...Need) (*confmap.Conf, error) {
	settings := confmap.ProviderSettings{Logger: logger}
	retrieved, err := fileprovider.NewFactory().Create(settings).Retrieve(ctx, "file:"+file, nil)
	if err != nil {
		return nil, err
	}
	whole, err := retrieved.AsConf()
	if err != nil {
		return nil, err
	}
	sections := whole.ToStringMap()
	for name, section := range sections {
		own := slices.DeleteFunc(slices.Clone(needs), func(n Need) bool { return n.Section != name })
		if len(own) == 0 {
			delete(sections, name)
		}
		prune(section, own)
	}
	needed, err := json.Marshal(sections)
	if err != nil {
		return nil, err
	}
	resolver, err := confmap.NewResolver(confmap.ResolverSettings{
		URIs: []string{"yaml:" + string(needed)}, DefaultScheme: "env", ProviderSettings: settings,
		ProviderFactories: []confmap.ProviderFactory{envprovider.NewFactory(), fileprovider.NewFactory(), yamlprovider.NewFactory()},
	})
	if err != nil {
		return nil, err
	}
	return resolver.Resolve(ctx)
}

// prune leaves what is needed of a section. What is a ${file:…} stays whole.
func prune(section any, needs []Need) {
	components, _ := section.(map[string]any)
	for id, component := range components {
		componentType, _, _ := strings.Cut(id, "/")
		i := slices.IndexFunc(needs, func(n Need) bool { return n.Type == componentType || n.Type == "" })
		keys, _ := component.(map[string]any)
		switch {
		case i < 0:
			delete(components, id)
		case needs[i].Key != nil:
			maps.DeleteFunc(keys, func(key string, _ any) bool { return !needs[i].Key(key) && needs[i].Nested[key] == nil })
			for key, needed := range needs[i].Nested {
				nested, _ := keys[key].(map[string]any)
				maps.DeleteFunc(nested, func(key string, _ any) bool { return !slices.Contains(needed, key) })
			}
		}
	}
}

package backtest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.opentelemetry.io/collector/confmap/provider/fileprovider"
	"go.opentelemetry.io/collector/confmap/provider/yamlprovider"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/engine/incident"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/text/rows"
	"github.com/jobwatch/jobwatch/receiver/logpollreceiver"
)

// Config says how logs are read and judged.
type Config struct {
	Incident incident.Config
	// Mapping reads JSON rows. Its time zone is that of plain text too.
	Mapping rows.Mapping
	// Level is the severity of plain text that shows none.
	Level plog.SeverityNumber
	// Attributes are given to the records that lack them.
	Attributes map[string]string

	// receivers has the ids of the log_poll receivers, if the choice among them matters and is open.
	receivers []string
}

// A Choice names a collector's configuration, and its components where it has several of a type.
type Choice struct {
	File, Processor, Receiver string
}

// section describes the components of one type, and which of their keys bear on a backtest. No
// other key is resolved, so the secrets of a real deployment need not be at hand.
type section struct {
	name, componentType, flag string
	bears                     func(key string) bool
}

var (
	processors = section{"processors", "incident", "--processor", func(key string) bool {
		return !slices.Contains([]string{"role", "node", "checkin_interval", "player_key", "storage"}, key)
	}}
	receivers = section{"receivers", "log_poll", "--receiver", func(key string) bool {
		return slices.Contains([]string{"preset", "records", "fields", "timezone"}, key)
	}}
)

// Load reads the rules of a collector's configuration as a gateway would run them. The logger is
// warned of unset variables.
func Load(ctx context.Context, choice Choice, logger *zap.Logger) (Config, error) {
	config, err := load(ctx, choice, logger)
	if err != nil {
		return config, fmt.Errorf("%s: %w", choice.File, err)
	}
	return config, nil
}

func load(ctx context.Context, choice Choice, logger *zap.Logger) (Config, error) {
	config := Config{Incident: incident.NewConfig(), Mapping: lenientMapping()}
	conf, err := resolve(ctx, choice.File, logger)
	if err != nil {
		return config, err
	}
	if err := processors.unmarshal(conf, choice.Processor, &config.Incident); err != nil {
		return config, err
	}
	if err := confmap.Validate(config.Incident); err != nil {
		return config, err
	}
	switch ids := receivers.ids(conf); {
	case choice.Receiver == "" && len(ids) == 0:
	case choice.Receiver == "" && len(ids) > 1:
		config.receivers = ids
	default:
		poller := logpollreceiver.NewFactory().CreateDefaultConfig().(*logpollreceiver.Config)
		err = receivers.unmarshal(conf, choice.Receiver, poller)
		config.Mapping = poller.Mapping
	}
	return config, err
}

// lenientMapping also takes the names that loggers commonly use.
func lenientMapping() rows.Mapping {
	m := rows.DefaultMapping()
	m.Fields.Time += " | timestamp | @timestamp | time | ts"
	m.Fields.Message += " | msg"
	m.Fields.Severity, m.Fields.Service, m.Fields.Host = "severity | level", "service", "host"
	return m
}

func resolve(ctx context.Context, file string, logger *zap.Logger) (*confmap.Conf, error) {
	settings := confmap.ProviderSettings{Logger: logger}
	retrieved, err := fileprovider.NewFactory().Create(settings).Retrieve(ctx, "file:"+file, nil)
	if err != nil {
		return nil, err
	}
	whole, err := retrieved.AsConf()
	if err != nil {
		return nil, err
	}
	needed, err := json.Marshal(map[string]any{processors.name: processors.prune(whole), receivers.name: receivers.prune(whole)})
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

// prune returns what is needed of the section. A part that is a ${file:…} stays whole.
func (s section) prune(conf *confmap.Conf) any {
	raw := conf.ToStringMap()[s.name]
	components, _ := raw.(map[string]any)
	for id, component := range components {
		if !s.has(id) {
			delete(components, id)
		} else if keys, ok := component.(map[string]any); ok {
			maps.DeleteFunc(keys, func(key string, _ any) bool { return !s.bears(key) })
		}
	}
	return raw
}

func (s section) has(id string) bool {
	componentType, _, _ := strings.Cut(id, "/")
	return componentType == s.componentType
}

func (s section) ids(conf *confmap.Conf) []string {
	components, _ := conf.ToStringMap()[s.name].(map[string]any)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(components)), func(id string) bool { return !s.has(id) })
}

func (s section) choose(ids []string) error {
	return fmt.Errorf("%s must name one of %s", s.flag, strings.Join(ids, ", "))
}

func (s section) unmarshal(conf *confmap.Conf, id string, into any) error {
	switch ids := s.ids(conf); {
	case len(ids) == 0:
		return fmt.Errorf("there is no %s under %s", s.componentType, s.name)
	case id == "" && len(ids) == 1:
		id = ids[0]
	case !slices.Contains(ids, id):
		return s.choose(ids)
	}
	path := s.name + confmap.KeyDelimiter + id
	component, err := conf.Sub(path)
	if err == nil {
		for key := range component.ToStringMap() {
			if !s.bears(key) {
				component.Delete(key)
			}
		}
		err = check.Unmarshal(component, into)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

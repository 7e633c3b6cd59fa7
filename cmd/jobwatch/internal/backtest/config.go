package backtest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/cmd/jobwatch/internal/partial"
	"github.com/jobwatch/jobwatch/cmd/jobwatch/internal/routes"
	"github.com/jobwatch/jobwatch/internal/engine/incident"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/text/logtext"
	"github.com/jobwatch/jobwatch/internal/text/rows"
	"github.com/jobwatch/jobwatch/receiver/logpollreceiver"
)

// Config says how logs are read and judged.
type Config struct {
	Incident incident.Config
	// Mapping reads JSON rows, and Tail a program's own log.
	Mapping rows.Mapping
	Tail    Tail
	// Level is the severity of plain text that shows none.
	Level plog.SeverityNumber
	// Attributes are given to the records that lack them.
	Attributes map[string]string

	// routes is nil if there are none, or with routesErr if they cannot be read. processor is the source of the alerts.
	routes    *routes.Routes
	routesErr error
	processor component.ID

	// pollers and tailers have the ids of those receivers, if the choice among them is open.
	pollers, tailers []string
	// hasPoller and hasTailer say whether Mapping and Tail are those of a receiver.
	hasPoller, hasTailer bool
}

// Tail has the keys of log_tail that say how a log is read.
type Tail struct {
	// Timezone is empty without a log_tail, and the mapping's then applies.
	Timezone    string            `mapstructure:"timezone"`
	MinSeverity string            `mapstructure:"min_severity"`
	Fields      logtext.Fields    `mapstructure:"fields"`
	Pattern     string            `mapstructure:"pattern"`
	Resource    map[string]string `mapstructure:"resource"`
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
	tailers = section{"receivers", "log_tail", "--receiver", func(key string) bool {
		return slices.Contains([]string{"timezone", "min_severity", "fields", "pattern", "resource"}, key)
	}}
	pollers = section{"receivers", "log_poll", "--receiver", func(key string) bool {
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
	conf, err := partial.Load(ctx, choice.File, logger, processors.need(), pollers.need(), tailers.need())
	if err != nil {
		return config, err
	}
	if err := processors.unmarshal(conf, choice.Processor, &config.Incident); err != nil {
		return config, err
	}
	if err := config.Incident.Check(); err != nil {
		return config, err
	}
	config.loadRoutes(ctx, choice.File, cmp.Or(choice.Processor, processors.ids(conf)[0]), logger)
	if tailers.has(choice.Receiver) {
		return config, config.loadTailer(conf, choice.Receiver)
	}
	if err := config.loadPoller(conf, choice.Receiver); err != nil || choice.Receiver != "" {
		return config, err
	}
	return config, config.loadTailer(conf, "")
}

// loadRoutes lets a backtest go on without them, since an exporter may be in a file that is not at hand.
func (c *Config) loadRoutes(ctx context.Context, file, processor string, logger *zap.Logger) {
	loaded, err := routes.Load(ctx, file, logger)
	c.routesErr = cmp.Or(err, c.processor.UnmarshalText([]byte(processor)))
	if c.routesErr == nil && loaded.HasExporters() {
		c.routes = loaded
	}
}

func (c *Config) loadPoller(conf *confmap.Conf, id string) error {
	if ids := pollers.ids(conf); id == "" && len(ids) != 1 {
		c.pollers = ids
		return nil
	}
	poller := logpollreceiver.NewFactory().CreateDefaultConfig().(*logpollreceiver.Config)
	err := pollers.unmarshal(conf, id, poller)
	c.Mapping, c.hasPoller = poller.Mapping, true
	return err
}

func (c *Config) loadTailer(conf *confmap.Conf, id string) error {
	if ids := tailers.ids(conf); id == "" && len(ids) != 1 {
		c.tailers = ids
		return nil
	}
	c.Tail, c.hasTailer = Tail{Timezone: "Local"}, true
	return tailers.unmarshal(conf, id, &c.Tail)
}

// lenientMapping also takes the names that loggers commonly use.
func lenientMapping() rows.Mapping {
	m := rows.DefaultMapping()
	m.Fields.Time += " | timestamp | @timestamp | time | ts"
	m.Fields.Message += " | msg"
	m.Fields.Severity, m.Fields.Service, m.Fields.Host = "severity | level", "service", "host"
	return m
}

func (s section) need() partial.Need {
	return partial.Need{Section: s.name, Type: s.componentType, Key: s.bears}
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

package routing

import (
	"cmp"
	"slices"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"

	"github.com/jobwatch/jobwatch/internal/console/wiring"
	"github.com/jobwatch/jobwatch/internal/engine/counting"
	"github.com/jobwatch/jobwatch/internal/engine/heartbeat"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

// ownLabels has the labels that jobwatch adds by itself.
var ownLabels = []string{record.Service, record.Environment, record.Host, "process.exit.code", "rule"}

// An Origin is a rule or a job, as far as it decides where its alerts go.
type Origin struct {
	// Source is the component that it belongs to.
	Source component.ID `mapstructure:"-"`
	IsJob  bool         `mapstructure:"-"`

	Name     string            `mapstructure:"name"`
	Game     string            `mapstructure:"game"`
	Severity string            `mapstructure:"severity"`
	Labels   map[string]string `mapstructure:"labels"`
	// These name the labels whose values come from records.
	GroupBy         []string `mapstructure:"group_by"`
	LabelAttributes []string `mapstructure:"label_attributes"`
}

// ReadFile reads a jobs file.
type ReadFile func(name string) ([]byte, error)

type originKeys struct {
	Rules    []Origin `mapstructure:"rules"`
	Jobs     []Origin `mapstructure:"jobs"`
	JobsFile string   `mapstructure:"jobs_file"`
}

// Origins returns the rules and jobs of a collector. With an error, it has those that could be read.
func Origins(w wiring.Wiring, readFile ReadFile) (origins []Origin, err error) {
	for _, c := range w.Components() {
		if c.Is(wiring.Incident) || c.Is(wiring.Heartbeat) {
			more, readErr := originsOf(c, readFile)
			origins, err = append(origins, more...), cmp.Or(err, readErr)
		}
	}
	return origins, err
}

func originsOf(c wiring.Component, readFile ReadFile) ([]Origin, error) {
	var keys originKeys
	err := c.Config.Unmarshal(&keys, confmap.WithIgnoreUnused())
	if c.Is(wiring.Incident) && len(keys.Rules) == 0 {
		keys.Rules = []Origin{{}}
	}
	var listed []Origin
	if err == nil && keys.JobsFile != "" {
		listed, err = readJobs(keys.JobsFile, readFile)
	}
	origins := slices.Concat(keys.Rules, keys.Jobs, listed)
	for i := range origins {
		o := &origins[i]
		o.Source, o.IsJob = c.ID, c.Is(wiring.Heartbeat)
		o.Name = cmp.Or(o.Name, counting.NewRule().Name)
	}
	return origins, err
}

func readJobs(name string, readFile ReadFile) ([]Origin, error) {
	data, err := readFile(name)
	if err != nil {
		return nil, err
	}
	specs, err := heartbeat.DecodeJobs(data)
	var jobs []Origin
	for spec := range specs.All() {
		jobs = append(jobs, Origin{Name: spec.Name, Game: spec.Game, Severity: string(spec.Severity), Labels: spec.Labels})
	}
	return jobs, err
}

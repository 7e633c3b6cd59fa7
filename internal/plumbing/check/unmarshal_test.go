package check

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.opentelemetry.io/collector/confmap/provider/yamlprovider"
	"go.yaml.in/yaml/v3"
)

const day = 24 * time.Hour

type job struct {
	Name   string            `mapstructure:"name" yaml:"name"`
	Every  time.Duration     `mapstructure:"every" yaml:"every"`
	Grace  *time.Duration    `mapstructure:"grace" yaml:"grace"`
	Labels map[string]string `mapstructure:"labels" yaml:"labels"`
}

type config struct {
	Client   confighttp.ClientConfig      `mapstructure:",squash"`
	Jobs     []job                        `mapstructure:"jobs"`
	ByName   map[string]job               `mapstructure:"by_name"`
	Fallback configoptional.Optional[job] `mapstructure:"fallback"`
}

func (c *config) Unmarshal(conf *confmap.Conf) error { return Unmarshal(conf, c) }

func load(t *testing.T, text string) (c config, err error) {
	resolver, err := confmap.NewResolver(confmap.ResolverSettings{
		URIs:              []string{"yaml:" + text},
		ProviderFactories: []confmap.ProviderFactory{envprovider.NewFactory(), yamlprovider.NewFactory()},
	})
	require.NoError(t, err)
	conf, err := resolver.Resolve(t.Context())
	require.NoError(t, err)
	err = conf.Unmarshal(&c)
	return c, err
}

func TestDurationsTakeDaysAtAnyDepth(t *testing.T) {
	t.Setenv("NAME", "0123")
	t.Setenv("EVERY", "3d")
	t.Setenv("JOB", "{every: 4d}")
	c, err := load(t, `
timeout: 1d
headers: {every: 1d}
jobs: [{name: "${env:NAME}", every: "${env:EVERY}", grace: 0, labels: {every: 1d}}, "${env:JOB}", {grace: null}]
by_name: {a: {grace: 5d}}
fallback: {enabled: true, every: 6d}`)
	require.NoError(t, err)
	assert.Equal(t, day, c.Client.Timeout)
	assert.EqualValues(t, "1d", c.Client.Headers[0].Value)
	assert.Equal(t, []job{{"0123", 3 * day, new(time.Duration(0)), map[string]string{"every": "1d"}}, {Every: 4 * day}, {}}, c.Jobs)
	assert.Equal(t, 5*day, *c.ByName["a"].Grace)
	assert.Equal(t, 6*day, c.Fallback.Get().Every)
}

func TestAMistakeIsRefusedWithItsKeyAndItsMend(t *testing.T) {
	t.Setenv("GRACE", "300")
	for text, want := range map[string]string{
		`timeout: 30`:                         `timeout is "30", and must have a unit, as in 30s or 30m`,
		`jobs: [{}, {grace: "${env:GRACE}"}]`: `jobs[1]::grace is "300", and must have a unit`,
		`fallback: {every: 1.5}`:              `fallback::every is "1.5", and must have a unit`,
		`jobs: [{every: daily}]`:              `jobs[0]::every is "daily", and must be a duration such as`,
		`jobs: [{evry: 1d}]`:                  `jobs[0]::evry is not a key; did you mean every?`,
		`tls: {CAFile: x}`:                    `tls::CAFile is not a key; did you mean ca_file?`,
		`by_name: {a: {frequency: 1d}}`:       `by_name::a::frequency is not a key; the keys here are every, grace, labels, name`,
		`{job: [], timout: 1s}`:               "did you mean jobs?\ntimout is not a key; did you mean timeout?",
	} {
		_, err := load(t, text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestSwappedLettersAreNearerThanOtherLetters(t *testing.T) {
	assert.Equal(t, "did you mean url?", suggest("ulr", []string{"tls", "url"}))
}

func decode(t *testing.T, text string) (jobs []job, err error) {
	var document yaml.Node
	require.NoError(t, yaml.Unmarshal([]byte(text), &document))
	err = DecodeYAML(document.Content[0], &jobs)
	return jobs, err
}

func TestAFileIsReadInTheSameWay(t *testing.T) {
	jobs, err := decode(t, "- &a {name: 007, every: &period 1d, grace: 0, labels: {every: *period}}\n- {<<: [*a, {grace: 2d}], name: b, labels: null}\n- {grace: *period}")
	require.NoError(t, err)
	zero := new(time.Duration(0))
	assert.Equal(t, []job{{"007", day, zero, map[string]string{"every": "1d"}}, {"b", day, zero, nil}, {Grace: new(day)}}, jobs)

	for text, want := range map[string]string{
		"- name: a\n  grace: 300":  `line 2: grace is "300", and must have a unit`,
		"- {}\n- {<<: {evry: 1d}}": "line 2: evry is not a key; did you mean every?",
		"- &a {<<: *a}":            "contains itself",
	} {
		_, err := decode(t, text)
		assert.ErrorContains(t, err, want, text)
	}
}

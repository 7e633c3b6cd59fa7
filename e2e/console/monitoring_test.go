package console

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

func dashboardQueries(t *testing.T) (queries []string) {
	type dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	for _, panel := range decode[dashboard](t, testbed.Read(t, "deploy/monitoring/dashboard.json")).Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	require.NotEmpty(t, queries)
	return queries
}

var (
	selector     = regexp.MustCompile(`(otelcol_\w+)(\{[^}]*\})?`)
	labelMatcher = regexp.MustCompile(`(\w+)(=~|!=|=)"([^"$]*)"`) // Leaves out Grafana's variables.
)

// The collector is idle, since a counter that appears only with its first event hides that event from increase().
func TestRulesAndDashboardUseOnlySeriesThatAnIdleCollectorExports(t *testing.T) {
	s := startSite(t)
	s.pollNow()
	s.checkIn(runs("backup", "x")...) // A job has a series only for the state that it is in.
	families := s.Metrics()
	selectors := selector.FindAllStringSubmatch(testbed.Read(t, "deploy/monitoring/rules.yaml")+strings.Join(dashboardQueries(t), "\n"), -1)
	require.NotEmpty(t, selectors)
	for _, found := range selectors {
		assert.True(t, slices.ContainsFunc(families[found[1]].GetMetric(), func(series *dto.Metric) bool { return selects(found[2], series) }), found[0])
	}
}

func selects(matchers string, series *dto.Metric) bool {
	for _, m := range labelMatcher.FindAllStringSubmatch(matchers, -1) {
		name, negated, pattern := m[1], m[2] == "!=", regexp.MustCompile("^(?:"+m[3]+")$")
		if !slices.ContainsFunc(series.GetLabel(), func(label *dto.LabelPair) bool {
			return label.GetName() == name && pattern.MatchString(label.GetValue()) != negated
		}) {
			return false
		}
	}
	return true
}

func promtool(t *testing.T, args ...string) {
	t.Helper()
	output, err := exec.Command(testbed.Program(t, "promtool", "run .ci/install/promtool.sh"), args...).CombinedOutput()
	assert.NoError(t, err, "%s", output)
}

func TestTheRulesFireWhenTheyShould(t *testing.T) {
	promtool(t, "check", "rules", testbed.Path("deploy/monitoring/rules.yaml"))
	promtool(t, "test", "rules", testbed.Path("deploy/monitoring/rules_test.yaml"))
}

func TestTheDashboardsQueriesAreValid(t *testing.T) {
	variables := strings.NewReplacer("$__range", "6h", "$__rate_interval", "1m")
	var rules []map[string]string
	for _, query := range dashboardQueries(t) {
		rules = append(rules, map[string]string{"record": "panel", "expr": variables.Replace(query)})
	}
	data, err := json.Marshal(map[string]any{"groups": []any{map[string]any{"name": "dashboard", "rules": rules}}})
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "rules.json")
	require.NoError(t, os.WriteFile(file, data, 0o600))
	promtool(t, "check", "rules", "--lint=none", file)
}

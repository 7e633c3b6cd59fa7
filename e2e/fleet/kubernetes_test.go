//go:build linux

package fleet

import (
	"fmt"
	"math/rand/v2"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

type variable struct{ Name string }

// pod returns a collector with the configuration and arguments of a manifest's first container. It
// checks that the container sets each variable that they require, and gives them env's values.
func pod(t *testing.T, manifest string, env ...string) *testbed.Collector {
	var workload struct {
		Spec struct {
			Template struct {
				Spec struct {
					Containers []struct {
						Args []string
						Env  []variable
					}
				}
			}
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(testbed.Read(t, "deploy/kubernetes/"+manifest)), &workload))
	container := workload.Spec.Template.Spec.Containers[0]
	config := testbed.Read(t, "examples/"+path.Base(container.Args[0]))
	for _, required := range regexp.MustCompile(`\$\{env:(\w+)\}`).FindAllStringSubmatch(config+strings.Join(container.Args, " "), -1) {
		assert.Contains(t, container.Env, variable{required[1]}, manifest)
	}
	// Each pod has an address of its own, which is not that of localhost.
	ip := fmt.Sprintf("127.%d.%d.%d", 1+rand.IntN(250), rand.IntN(250), 1+rand.IntN(250))
	collector := testbed.NewCollector(t, config, append(env, "POD_IP="+ip)...)
	collector.Args, collector.ScrapeAt = container.Args[1:], ip+":8888"
	return collector
}

func TestTheKubernetesPodsKeepAnExactCountThroughARollout(t *testing.T) {
	t.Parallel()
	f, otlp := newFleet(t), testbed.FreeAddress(t)
	dsn := testbed.StartPostgres(t).NewDatabase()
	// The gateways share one address, as they share a Service: only the owner listens.
	gateway := func() *testbed.Collector {
		g := pod(t, "gateway.yaml", slices.Concat(f.env, []string{"JOBWATCH_DSN=" + dsn, "JOBWATCH_CONSOLE=" + testbed.FreeAddress(t)})...)
		g.Args = append(g.Args, "--config", "yaml:processors::incident::rules: [{threshold: {count: 5}}]")
		return g
	}
	owner, standby := gateway().Start(), gateway().Launch()
	standby.WaitForLog("Standing by")
	agent := pod(t, "agent.yaml", slices.Concat(f.env, []string{"JOBWATCH_OTLP=" + otlp, "JOBWATCH_CHECKIN=" + testbed.FreeAddress(t)})...).Start()
	testbed.SendLogs(t, otlp, errorsOf("Aragorn", "Boromir", "Celeborn"))
	testbed.Eventually(t, "the owner has the first summary", func() bool { return owner.Metric("otelcol_incident_records") == 3 })
	assert.EqualValues(t, 3, agent.Metric("otelcol_incident_records"))
	assert.Contains(t, owner.Metrics(), "otelcol_webhook_failing", "JobwatchDown fires without it")

	standby.Stop()
	owner.Stop()
	testbed.SendLogs(t, otlp, errorsOf("Aragorn", "Denethor"))
	gateway().Launch()
	gateway().Launch()

	a := f.hook.WaitFor("game_job_failure", alert.Firing)
	assert.EqualValues(t, 5, a.Count)
	assert.EqualValues(t, 4, a.Affected)
}

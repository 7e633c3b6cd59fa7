package fleet

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const (
	topic, partitions = "game-logs", 6
	errorsPerMessage  = 20
)

// consumerGroup is a gateway, and a topic on kfake: franz-go's broker for tests, which speaks Kafka's protocol.
type consumerGroup struct {
	*cluster
	broker   *kfake.Cluster
	producer *kgo.Client
	messages int
}

func newConsumerGroup(t *testing.T) *consumerGroup {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(partitions, topic), kfake.GroupMinSessionTimeout(time.Second))
	require.NoError(t, err)
	t.Cleanup(broker.Close)
	producer, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...), kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	require.NoError(t, err)
	t.Cleanup(producer.Close)
	g := &consumerGroup{cluster: newFleet(t), broker: broker, producer: producer}
	g.gateway.Start()
	return g
}

func (g *consumerGroup) join(name string) *testbed.Collector {
	member := testbed.NewCollector(g.t, testbed.Read(g.t, "examples/kafka-agent.yaml"),
		slices.Concat(g.env, []string{"JOBWATCH_NODE=" + name, "KAFKA_BROKER=" + g.broker.ListenAddrs()[0]})...)
	member.Args = []string{"--config", "yaml:receivers::kafka: {session_timeout: 4s, heartbeat_interval: 300ms}"}
	return member.Start()
}

// produce gives each message's errors a job of their own, so that an alert shows that it was read.
func (g *consumerGroup) produce(messages int) {
	for range messages {
		value := testbed.EncodeErrors(g.t, g.messages*errorsPerMessage, errorsPerMessage, func(_ int, log plog.LogRecord) {
			log.Attributes().PutStr(record.Job, fmt.Sprint("job-", g.messages))
			log.Attributes().PutStr(record.ErrorType, "DatabaseTimeout")
		})
		require.NoError(g.t, g.producer.ProduceSync(context.Background(), &kgo.Record{Value: value}).FirstErr())
		g.messages++
	}
}

// produceUntilRead keeps errors coming while the group gives a member its share.
func (g *consumerGroup) produceUntilRead(member *testbed.Collector) {
	testbed.Eventually(g.t, "the member has read a message", func() bool {
		g.produce(1)
		time.Sleep(20 * time.Millisecond)
		return member.Metric("otelcol_incident_records") > 0
	})
}

// awaitReports waits until every message has been told, and the gateway has counted at least that many errors.
func (g *consumerGroup) awaitReports(errors float64) {
	testbed.Eventually(g.t, "every message is told", func() bool {
		told := map[string]bool{}
		for _, a := range g.hook.Alerts() {
			told[a.Job] = true
		}
		delete(told, "")
		return len(told) == g.messages && g.gateway.Metric("otelcol_incident_records") >= errors
	})
}

// countedTwice is for when the members have stopped, and so have reported all that they counted.
func (g *consumerGroup) countedTwice() int {
	return int(g.gateway.Metric("otelcol_incident_records")) - g.messages*errorsPerMessage
}

func TestAConsumerGroupCountsEachErrorOnceWhileMembersJoinAndLeave(t *testing.T) {
	t.Parallel()
	g := newConsumerGroup(t)
	g.produce(partitions)
	require.NoError(t, g.producer.ProduceSync(t.Context(), &kgo.Record{Value: []byte("not OTLP")}).FirstErr())
	first := g.join("first")
	g.produceUntilRead(first)
	second := g.join("second")
	g.produceUntilRead(second)
	g.produce(30)
	first.Stop()
	g.produce(30)

	g.awaitReports(float64(g.messages * errorsPerMessage))
	second.Stop()
	assert.Zero(t, g.countedTwice())
}

func TestTheKafkaRulesFireOnSeriesThatAMemberExports(t *testing.T) {
	t.Parallel()
	promtool := testbed.Program(t, "promtool", "run .ci/install/promtool.sh")
	output, err := exec.Command(promtool, "test", "rules", testbed.Path("deploy/monitoring/kafka-rules_test.yaml")).CombinedOutput()
	require.NoError(t, err, "%s", output)

	g := newConsumerGroup(t)
	require.NoError(t, g.producer.ProduceSync(t.Context(), &kgo.Record{Value: []byte("not OTLP")}).FirstErr())
	member := g.join("member")
	names := regexp.MustCompile(`otelcol_\w+`).FindAllString(testbed.Read(t, "deploy/monitoring/kafka-rules.yaml"), -1)
	require.NotEmpty(t, names)
	for _, name := range names {
		testbed.Eventually(t, "it exports "+name, func() bool { return member.Metrics()[name] != nil })
	}
}

// The worst moment for a kill is when a member has stored a fetch and not committed it.
func TestAKilledMemberLosesNoErrorAndAtMostItsLastFetchCountsTwice(t *testing.T) {
	t.Parallel()
	g := newConsumerGroup(t)
	victim := g.join("victim")
	g.produceUntilRead(victim)
	testbed.Eventually(t, "it has caught up", func() bool {
		return victim.Metric("otelcol_incident_records") == float64(g.messages*errorsPerMessage)
	})
	victim.Stop()
	committed := g.messages

	const fetch = 2 * partitions
	g.produce(fetch)
	var dead atomic.Bool
	committing := make(chan struct{}, 1)
	g.broker.ControlKey(kmsg.OffsetCommit.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		g.broker.KeepControl()
		if dead.Load() {
			return nil, nil, false
		}
		select {
		case committing <- struct{}{}:
		default:
		}
		return nil, nil, true // The commit gets no answer, and has no effect.
	})
	victim.Start()
	testbed.Receive(t, "it commits", committing)
	stored := victim.Metric("otelcol_incident_records")
	victim.Kill()
	dead.Store(true)

	g.produce(30)
	heir := g.join("heir")
	testbed.Eventually(t, "the heir has read all that was not committed", func() bool {
		return heir.Metric("otelcol_incident_records") == float64((g.messages-committed)*errorsPerMessage)
	})
	victim.Start() // It reports what it had stored.
	g.awaitReports(float64(g.messages*errorsPerMessage) + stored)
	victim.Stop()
	heir.Stop()
	twice := g.countedTwice()
	t.Logf("%d of %d errors counted twice", twice, g.messages*errorsPerMessage)
	assert.Positive(t, twice)
	assert.LessOrEqual(t, twice, fetch*errorsPerMessage)
}

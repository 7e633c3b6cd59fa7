package speed

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const (
	mtailProgram = "counter errors\n/ERROR/ {\n  errors++\n}\n"
	stockTailer  = `
receivers: {file_log: {include: ["${env:GAME_LOGS}"], start_at: beginning}}
connectors: {count: {logs: {errors: {conditions: ['IsMatch(log.body, "ERROR")']}}}}
exporters: {nop: }
service:
  pipelines:
    logs: {receivers: [file_log], exporters: [count]}
    metrics: {receivers: [count], exporters: [nop]}
`
)

// A logForm writes one record, whose trace may be empty.
type logForm func(out *bytes.Buffer, at time.Time, level, logger, message, trace string)

func asText(out *bytes.Buffer, at time.Time, level, logger, message, trace string) {
	fmt.Fprintf(out, "%s %-5s [tick-2] %s - %s\n%s", at.Format("2006-01-02 15:04:05.000"), level, logger, message, trace)
}

func asJSONLine(out *bytes.Buffer, at time.Time, level, logger, message, trace string) {
	fmt.Fprintf(out, `{"time":%q,"level":%q,"logger":%q,"thread":"tick-2","msg":%q`, at.Format(time.RFC3339Nano), level, logger, message)
	if trace != "" {
		fmt.Fprintf(out, `,"stack":%q`, trace)
	}
	out.WriteString("}\n")
}

func asCRI(out *bytes.Buffer, at time.Time, level, logger, message, trace string) {
	var text bytes.Buffer
	asText(&text, at, level, logger, message, trace)
	for line := range bytes.Lines(text.Bytes()) {
		fmt.Fprintf(out, "%s stdout F %s", at.Format(time.RFC3339Nano), line)
	}
}

// serverLog is the log of a game server. One record in 100 is an error, of 20 kinds, and a quarter
// of those have a trace.
type serverLog struct {
	text                   []byte
	lines, records, errors int
}

func newServerLog(form logForm, records int) serverLog {
	trace := "java.sql.SQLTimeoutException: no answer\n" + strings.Repeat("\tat arena.store.Inventory.save(Inventory.java:212)\n", 11)
	tables := strings.Fields("users items guilds ranks chats maps skins quests trades bans clans perks loot mail teams votes pets runes gifts logs")
	random, start := rand.New(rand.NewPCG(1, 1)), time.Now().Add(-time.Minute)
	var out bytes.Buffer
	for n := range records {
		at, id := start.Add(time.Duration(n)*100*time.Microsecond), random.IntN(1e6)
		switch {
		case n%400 == 0:
			form(&out, at, "ERROR", "arena.store.Inventory", fmt.Sprintf("could not save match %d", id), trace)
		case n%100 == 0:
			form(&out, at, "ERROR", "arena.store.Tables", fmt.Sprintf("writing %s timed out after %d ms", tables[id%len(tables)], id%9000), "")
		case n%25 == 0:
			form(&out, at, "WARN", "arena.net.Session", fmt.Sprintf("session %d is slow: %d ms behind", id, id%700), "")
		case n%2 == 0:
			form(&out, at, "DEBUG", "arena.world.Physics", fmt.Sprintf("tick %d took %d us with %d entities", n, id%9000, id%500), "")
		default:
			form(&out, at, "INFO", "arena.match.Lobby", fmt.Sprintf("seat %d of match %d was taken from region eu-west", id%16, id), "")
		}
	}
	return serverLog{out.Bytes(), bytes.Count(out.Bytes(), []byte("\n")), records, (records + 99) / 100}
}

// A tailer is a process that follows one file.
type tailer struct {
	*testbed.Process
	path string
	// perLog is how much its progress rises for each log that it has read.
	progress func() float64
	perLog   int
}

// read returns the CPU time that the tailer takes to read the log for the nth time.
func (t tailer) read(b *testing.B, log serverLog, n int) time.Duration {
	before, want, got := t.CPU(), float64(n*t.perLog), 0.0
	appendTo(b, t.path, log.text)
	deadline := time.Now().Add(testbed.Patience)
	for pause := 400 * time.Millisecond; got < want && time.Now().Before(deadline); pause += pause / 2 {
		time.Sleep(pause) // Asking costs the tailer time too, so it is seldom asked.
		got = t.progress()
	}
	require.Equal(b, want, got)
	return t.CPU() - before
}

func newLogFile(b *testing.B) string {
	path := filepath.Join(b.TempDir(), "server.log")
	require.NoError(b, os.WriteFile(path, nil, 0o600))
	return path
}

func appendTo(b *testing.B, path string, text []byte) {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0)
	require.NoError(b, err)
	defer file.Close()
	_, err = file.Write(text)
	require.NoError(b, err)
}

func startLogTail(b *testing.B, pattern, hook string, args ...string) *testbed.Collector {
	c := testbed.NewCollector(b, testbed.Read(b, "examples/log-files.yaml"),
		"GAME_LOGS="+pattern, "ALERT_WEBHOOK="+hook, "JOBWATCH_CONSOLE="+testbed.FreeAddress(b))
	c.Args = args
	return c.Start()
}

func ourTailer(b *testing.B, minSeverity string, perLog int) tailer {
	path := newLogFile(b)
	c := startLogTail(b, path, testbed.StartWebhook(b).URL, "--set=receivers.log_tail.min_severity="+minSeverity)
	return tailer{c.Process, path, func() float64 { return c.Metric("otelcol_incident_records") }, perLog}
}

func fileLogTailer(b *testing.B, log serverLog) tailer {
	path := newLogFile(b)
	c := testbed.StartStock(b, stockTailer, "GAME_LOGS="+path)
	return tailer{c.Process, path, func() float64 { return c.Metric("otelcol_receiver_accepted_log_records") }, log.lines}
}

func mtailTailer(b *testing.B, log serverLog) tailer {
	program, programs, path, address := testbed.Program(b, "mtail", "apt-get install mtail"), b.TempDir(), newLogFile(b), testbed.FreeAddress(b)
	require.NoError(b, os.WriteFile(filepath.Join(programs, "errors.mtail"), []byte(mtailProgram), 0o600))
	host, port, err := net.SplitHostPort(address)
	require.NoError(b, err)
	process := testbed.StartProcess(b, exec.Command(program, "-progs", programs, "-logs", path, "-address", host, "-port", port, "-logtostderr"))
	process.WaitForLog("Listening on")
	return tailer{process, path, func() float64 {
		response, err := http.Get("http://" + address + "/metrics")
		require.NoError(b, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		require.NoError(b, err)
		count, err := strconv.ParseFloat(string(regexp.MustCompile(`(?m)^errors\S* (\S+)`).FindSubmatch(page)[1]), 64)
		require.NoError(b, err)
		return count
	}, log.errors}
}

// BenchmarkTail appends a server's log to the file of each tailer in turn, three times over, and gives
// lines per CPU-second. jobwatch reads through incident with fsync, with every line passed on and with
// `min_severity: error`. Debian's mtail and the stock file_log with count only count one pattern.
func BenchmarkTail(b *testing.B) {
	const rounds, records = 3, 400_000
	for _, test := range []struct {
		name string
		form logForm
	}{{"text", asText}, {"JSON", asJSONLine}, {"CRI", asCRI}} {
		b.Run(test.name, func(b *testing.B) {
			log := newServerLog(test.form, records)
			tailers := []tailer{ourTailer(b, "trace", log.records), ourTailer(b, "error", log.errors), mtailTailer(b, log), fileLogTailer(b, log)}
			used := make([]time.Duration, len(tailers))
			for round := 1; round <= rounds; round++ {
				for i, t := range tailers {
					used[i] += t.read(b, log, round)
				}
			}
			b.ReportMetric(0, "ns/op")
			for i, name := range []string{"all", "errors", "mtail", "file_log"} {
				b.ReportMetric(float64(rounds*log.lines)/used[i].Seconds(), name+"-lines/CPU-s")
			}
			peer := min(used[2], used[3]).Seconds()
			b.ReportMetric(peer/used[0].Seconds(), "all-x-peer")
			b.ReportMetric(peer/used[1].Seconds(), "errors-x-peer")
			_, peak := tailers[0].Memory()
			b.ReportMetric(peak, "peak-MiB")
		})
	}
}

// BenchmarkQuietFiles gives the share of a core and the memory that following files costs while nothing is written.
func BenchmarkQuietFiles(b *testing.B) {
	const period = 20 * time.Second
	for _, count := range []int{200, 10_000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			dir, log := b.TempDir(), newServerLog(asText, 20)
			for i := range count {
				require.NoError(b, os.WriteFile(filepath.Join(dir, fmt.Sprintf("room-%d.log", i)), log.text, 0o600))
			}
			c := startLogTail(b, filepath.Join(dir, "*.log"), testbed.StartWebhook(b).URL)
			testbed.Eventually(b, "every file is read", func() bool { return c.Metric("otelcol_incident_records") == float64(count*log.records) })
			time.Sleep(2 * time.Second)
			before := c.CPU()
			time.Sleep(period)
			_, peak := c.Memory()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(100*(c.CPU()-before).Seconds()/period.Seconds(), "%-of-a-core")
			b.ReportMetric(peak, "peak-MiB")
		})
	}
}

// BenchmarkBusyFiles gives the share of a core that following two files costs while about 1,000 lines a
// second are written to them, each by itself.
func BenchmarkBusyFiles(b *testing.B) {
	const period = 10 * time.Second
	dir, log := b.TempDir(), newServerLog(asText, 10_000)
	paths := []string{filepath.Join(dir, "arena.log"), filepath.Join(dir, "lobby.log")}
	for _, path := range paths {
		require.NoError(b, os.WriteFile(path, nil, 0o600))
	}
	c := startLogTail(b, filepath.Join(dir, "*.log"), testbed.StartWebhook(b).URL)
	ticks, before, start := time.Tick(period/time.Duration(log.lines)), c.CPU(), time.Now()
	for line := range bytes.Lines(log.text) {
		<-ticks
		appendTo(b, paths[len(line)%2], line)
	}
	elapsed := time.Since(start).Seconds()
	_, peak := c.Memory()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(log.lines)/elapsed, "lines/s")
	b.ReportMetric(100*(c.CPU()-before).Seconds()/elapsed, "%-of-a-core")
	b.ReportMetric(peak, "peak-MiB")
}

// BenchmarkLineToWebhook times error lines, each of a new group and the last of its file, from before
// the write to the alert's arrival. That includes the wait for a trace.
func BenchmarkLineToWebhook(b *testing.B) {
	arrivals := make(chan time.Time, 1)
	path := newLogFile(b)
	startLogTail(b, path, testbed.Serve(b, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrivals <- time.Now() })))
	var times []float64
	for n := range 51 {
		time.Sleep(rand.N(100 * time.Millisecond))
		start := time.Now()
		appendTo(b, path, fmt.Appendf(nil, "ERROR %s failed\n", strings.Repeat("x", n%10+1)+" "+strings.Repeat("y", n/10+1)))
		times = append(times, testbed.Receive(b, "the alert arrives", arrivals).Sub(start).Seconds()*1000)
	}
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2], "median-ms")
	b.ReportMetric(times[len(times)-1], "max-ms")
}

//go:build unix

package polling

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/testutil/sample"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

type object = map[string]any

func TestVictoriaLogsGivesEachRowOnce(t *testing.T) {
	program, address := testbed.Program(t, "victoria-logs", "run .ci/install/victorialogs.sh"), testbed.FreeAddress(t)
	t.Parallel()
	url := "http://" + address
	waitForServer(t, url+"/health", exec.Command(program, "-httpListenAddr", address, "-storageDataPath", t.TempDir()))

	assertEachRowOnce(t, "victorialogs", url, "level:error", func(level string, rows []sample.Row) {
		var lines bytes.Buffer
		for _, row := range rows {
			writeLine(t, &lines, object{"_time": row.OccurredAt, "_msg": row.Message, "level": level, "game": row.Game, "job": row.Job, "errorClass": row.ErrorClass})
		}
		testbed.Post(t, url+"/insert/jsonline?_stream_fields=game", "application/stream+json", lines.Bytes())
		testbed.Post(t, url+"/internal/force_flush", "", nil)
	})

	testbed.Post(t, url+"/insert/opentelemetry/v1/logs", "application/x-protobuf", oneErrorInOTLP(t))
	testbed.Post(t, url+"/internal/force_flush", "", nil)
	assertOnlyErrorsAlert(t, "victorialogs", url, "service.name:arena", 1)
}

func TestOpenSearchGivesEachRowOnce(t *testing.T) {
	program, address := testbed.Program(t, "opensearch", "run .ci/install/opensearch.sh"), testbed.FreeAddress(t)
	t.Parallel()
	url := "http://" + address
	waitForServer(t, url+"/_cluster/health?wait_for_status=yellow", openSearchCommand(t, program, address))

	// Several shards give tied sort keys. The indices differ in their type of time, and share their ids.
	indices := []string{"date", "date_nanos"}
	for _, kind := range indices {
		put(t, url+"/logs-"+kind, `{"settings": {"number_of_shards": 3, "number_of_replicas": 0},
			"mappings": {"properties": {"@timestamp": {"type": "`+kind+`"}}}}`)
	}
	put(t, url+"/not-logs", `{}`)
	indexed := 0
	assertEachRowOnce(t, "elasticsearch", url, `level:error AND NOT message:"a \"quoted\" word"`, func(level string, rows []sample.Row) {
		var lines bytes.Buffer
		for _, row := range rows {
			writeLine(t, &lines, object{"index": object{"_index": "logs-" + indices[indexed%2], "_id": indexed / 2}})
			writeLine(t, &lines, object{"@timestamp": row.OccurredAt, "message": row.Message, "level": level, "game": row.Game, "job": row.Job, "errorClass": row.ErrorClass})
			indexed++
		}
		require.JSONEq(t, `{"errors": false}`, testbed.Post(t, url+"/_bulk?refresh=true&filter_path=errors", "application/x-ndjson", lines.Bytes()))
	})

	require.JSONEq(t, `{"_shards": {"total": 0}}`, testbed.Post(t, url+"/shipped-*/_search?filter_path=_shards.total", "application/json", []byte("{}")),
		"this is how the preset knows a pattern that matches no index")
	layouts := indexAsShippersDo(t, url)
	assertOnlyErrorsAlert(t, "opensearch", url+"/shipped-*", "*:*", layouts)
}

// openSearchCommand runs one small node, and as nobody where the test is root, which OpenSearch refuses.
func openSearchCommand(t *testing.T, program, address string) *exec.Cmd {
	dir := t.TempDir()
	host, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	require.NoError(t, os.Mkdir(filepath.Join(dir, "config"), 0o755))
	for name, lines := range map[string][]string{
		"opensearch.yml": {
			"discovery.type: single-node", "network.host: " + host, "http.port: " + port, "transport.port: 0",
			"path.data: " + dir + "/data", "path.logs: " + dir + "/logs", "cluster.routing.allocation.disk.threshold_enabled: false",
		},
		"jvm.options":       {"-Xms512m", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-Djava.io.tmpdir=" + dir, "-javaagent:agent/opensearch-agent.jar"},
		"log4j2.properties": {"appender.out.type=Console", "appender.out.name=out", "rootLogger.level=warn", "rootLogger.appenderRef.out.ref=out"},
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "config", name), []byte(strings.Join(lines, "\n")), 0o644))
	}
	cmd := exec.Command(program)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "OPENSEARCH_PATH_CONF="+dir+"/config", "OPENSEARCH_TMPDIR="+dir)
	if os.Geteuid() == 0 {
		const nobody = 65534
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		require.NoError(t, os.Chmod(filepath.Dir(dir), 0o755))
		require.NoError(t, os.Chown(dir, nobody, nobody))
		require.NoError(t, os.Chown(filepath.Join(dir, "config"), nobody, nobody))
	}
	return cmd
}

func waitForServer(t *testing.T, healthURL string, cmd *exec.Cmd) {
	server := testbed.StartProcess(t, cmd)
	testbed.Eventually(t, cmd.Path+" answers", func() bool {
		require.False(t, server.Exited(), "%s has ended", cmd.Path)
		response, err := http.Get(healthURL)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
}

func writeLine(t *testing.T, w io.Writer, value object) {
	require.NoError(t, json.NewEncoder(w).Encode(value))
}

func put(t *testing.T, url, body string) {
	request, err := http.NewRequest(http.MethodPut, url, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
}

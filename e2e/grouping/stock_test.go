package grouping

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

func TestTheStockReceiversNeedNoTransform(t *testing.T) {
	t.Parallel()
	const config = `
receivers:
  file_log: {include: ["${env:GAME_LOGS}"], start_at: beginning}
  syslog: {protocol: rfc5424, tcp: {listen_address: "${env:SYSLOG}"}}
processors: {incident: }
exporters: {webhook: {url: "${env:ALERT_WEBHOOK}"}}
extensions: {file_storage: {directory: "${env:JOBWATCH_DATA}", create_directory: true}}
service:
  extensions: [file_storage]
  pipelines: {logs: {receivers: [file_log, syslog], processors: [incident], exporters: [webhook]}}
`
	n, address := newNode(t), testbed.FreeAddress(t)
	n.Config, n.Args, n.Env = config, nil, append(n.Env, "SYSLOG="+address)
	n.write("INFO ERROR counter was reset\n" + testbed.Read(t, "internal/text/logtext/testdata/go-panic.log"))
	n.Start()
	connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
	require.NoError(t, err)
	for _, line := range []string{"INFO ERROR counter was reset", "ERROR no seats"} {
		_, err = fmt.Fprintf(connection, "<14>1 2027-01-04T12:00:00Z node-a arena 7 - - %s\n", line)
		require.NoError(t, err)
	}
	require.NoError(t, connection.Close())

	testbed.Eventually(t, "both have alerted", func() bool { return len(n.hook.Alerts()) >= 2 })
	n.Stop()
	var errors []string
	for _, a := range n.hook.Alerts() {
		errors = append(errors, a.LatestError)
	}
	slices.Sort(errors)
	require.Len(t, errors, 2)
	assert.Equal(t, "no seats", errors[0])
	assert.True(t, strings.HasPrefix(errors[1], "panic: assignment") && strings.Contains(errors[1], "main.main()"), errors[1])
}

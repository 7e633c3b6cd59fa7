package delivery

import (
	"encoding/json"
	"net/http"
	"net/mail"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const mailPassword = "correct-horse-battery"

// mailpit is a real mail server on loopback, which needs TLS and a password.
type mailpit struct {
	t             *testing.T
	smtp, web, ca string
}

func startMailpit(t *testing.T, flags ...string) *mailpit {
	program, dir := testbed.Program(t, "mailpit", "run .ci/install/mailpit.sh"), t.TempDir()
	t.Parallel()
	m := &mailpit{t: t, smtp: testbed.FreeAddress(t), web: testbed.FreeAddress(t), ca: filepath.Join(dir, "certificate.pem")}
	key, users := filepath.Join(dir, "key.pem"), filepath.Join(dir, "users")
	testbed.WriteCertificate(t, m.ca, key)
	require.NoError(t, os.WriteFile(users, []byte("jobwatch:"+mailPassword), 0o600))
	testbed.StartProcess(t, exec.Command(program, append(flags,
		"--smtp", m.smtp, "--listen", m.web, "--database", filepath.Join(dir, "mail.db"), "--disable-version-check", "--smtp-disable-rdns",
		"--smtp-tls-cert", m.ca, "--smtp-tls-key", key, "--smtp-auth-file", users, "--smtp-strict-rfc-headers")...))
	testbed.Eventually(t, "mailpit answers", func() bool { return m.get("messages", new(any)) == nil })
	return m
}

func (m *mailpit) get(path string, into any) error {
	response, err := http.Get("http://" + m.web + "/api/v1/" + path)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return json.NewDecoder(response.Body).Decode(into)
}

type email struct {
	ID, Subject, Text, HTML, Username string
	header                            mail.Header
}

// waitFor returns the first n messages, the oldest first.
func (m *mailpit) waitFor(n int) []email {
	var list struct{ Messages []email }
	testbed.Eventually(m.t, "the mail has come", func() bool { return m.get("messages", &list) == nil && len(list.Messages) >= n })
	for i := range list.Messages {
		e := &list.Messages[i]
		require.NoError(m.t, m.get("message/"+e.ID, e))
		require.NoError(m.t, m.get("message/"+e.ID+"/headers", &e.header))
	}
	slices.Reverse(list.Messages)
	return list.Messages
}

// mailSite is the example's collector.
type mailSite struct {
	*testbed.Collector
	t             *testing.T
	otlp, console string
}

func startMailSite(t *testing.T, server, password string, args ...string) *mailSite {
	s := &mailSite{t: t, otlp: testbed.FreeAddress(t), console: testbed.FreeAddress(t)}
	s.Collector = testbed.NewCollector(t, testbed.Read(t, "examples/email.yaml"),
		"JOBWATCH_OTLP="+s.otlp, "JOBWATCH_CONSOLE="+s.console, "SMTP_URL="+server, "SMTP_PASSWORD="+password)
	s.Args = args
	s.Start()
	return s
}

// jobwatch runs a command, and returns its output and exit status.
func (s *mailSite) jobwatch(args ...string) (string, int) {
	cmd := exec.Command(testbed.Binary(s.t, testbed.CLIPackage), args...)
	cmd.Env = append(os.Environ(), "JOBWATCH_CONSOLE="+s.console)
	p := testbed.StartProcess(s.t, cmd)
	status := p.Wait()
	return p.Log(), status
}

func trusting(ca string) string { return "--set=exporters.webhook/mail.tls.ca_file=" + ca }

func TestAnIncidentIsOneThreadOfMailAcrossAKill(t *testing.T) {
	server := startMailpit(t, "--smtp-require-starttls")
	s := startMailSite(t, "smtp://"+server.smtp, mailPassword, trusting(server.ca))
	logs, records := record.NewBatch()
	log := records.AppendEmpty()
	log.SetSeverityNumber(plog.SeverityNumberError)
	log.Body().SetStr("café <b>ledger</b> write failed\r\n.\r\nBcc: nobody")
	require.NoError(t, log.Attributes().FromRaw(map[string]any{record.Service: "shop", record.Host: "node-7"}))
	testbed.SendLogs(t, s.otlp, logs)

	first := server.waitFor(1)[0]
	assert.Equal(t, "[jobwatch] shop: café <b>ledger</b> write failed", first.Subject)
	assert.Equal(t, "jobwatch", first.Username)
	assert.Empty(t, first.header.Get("Bcc"))
	assert.Regexp(t, `(?s)\n\.\r\nBcc: nobody.*Host: node-7.*Silence: https://jobwatch\.example\.invalid/#/incidents/game_job_failure%3A\w+\?silence`, first.Text)
	assert.Contains(t, first.HTML, "café &lt;b&gt;ledger&lt;/b&gt; write failed")
	key, err := url.QueryUnescape(regexp.MustCompile(`game_job_failure%3A\w+`).FindString(first.Text))
	require.NoError(t, err)

	// A kill before the server's answer is stored would send the first message again.
	testbed.Eventually(t, "the delivery is stored", func() bool { return s.Metric("otelcol_exporter_sent_log_records") == 1 })
	s.Crash()
	for _, verb := range []string{"ack", "resolve"} {
		output, status := s.jobwatch(verb, key, "--comment", "the disk was full")
		require.Zero(t, status, output)
	}
	thread := server.waitFor(3)
	for _, reply := range thread[1:] {
		assert.Equal(t, "Re: "+first.Subject, reply.Subject)
		assert.Equal(t, first.header.Get("Message-Id"), reply.header.Get("In-Reply-To"))
	}
	assert.Regexp(t, `Taken by .+ until .+: the disk was full`, thread[1].Text)
	assert.Regexp(t, `It lasted .+\. Resolved by .+: the disk was full`, thread[2].Text)
}

func TestATestAlertSaysWhatIsWrongWithTheMailServer(t *testing.T) {
	const startTLS = "--smtp-require-starttls"
	for name, test := range map[string]struct {
		flags            []string
		scheme, password string
		// host is not in the certificate, if it is set.
		host   string
		want   string
		status int
	}{
		"TLS from the start":  {flags: []string{"--smtp-require-tls"}, scheme: "smtps", password: mailPassword, want: "250 delivered"},
		"a wrong password":    {flags: []string{startTLS}, scheme: "smtp", password: "wrong-horse-battery", want: "535 unauthorized", status: 1},
		"a wrong certificate": {flags: []string{startTLS}, scheme: "smtp", password: mailPassword, host: "mail.example.invalid", want: "certificate is valid for", status: 1},
		"a refused recipient": {flags: []string{startTLS, "--smtp-allowed-recipients=^ops@"}, scheme: "smtp", password: mailPassword, want: "(?s)delivered.*refused: lead@example.invalid", status: 1},
	} {
		t.Run(name, func(t *testing.T) {
			server := startMailpit(t, test.flags...)
			s := startMailSite(t, test.scheme+"://"+server.smtp, test.password, trusting(server.ca), "--set=exporters.webhook/mail.tls.server_name_override="+test.host)
			output, status := s.jobwatch("test", "--wait", "5s")
			assert.Regexp(t, test.want, output)
			assert.Equal(t, test.status, status)
			s.Stop()
			assert.NotContains(t, output+s.Log(), test.password)
			assert.False(t, s.Stores(test.password))
		})
	}
}

func TestWhyNamesTheRecipientWhoWasNotTold(t *testing.T) {
	server := startMailpit(t, "--smtp-require-starttls", "--smtp-allowed-recipients=^ops@")
	s := startMailSite(t, "smtp://"+server.smtp, mailPassword)
	testbed.PostLogs(t, s.otlp, testbed.EncodeErrors(t, 0, 1, testbed.Timeouts(1)))
	testbed.Eventually(t, "status has the problem", func() bool {
		output, _ := s.jobwatch("status")
		return strings.Contains(output, "webhook/mail cannot reach lead@example.invalid")
	})
	output, _ := s.jobwatch("why", "type=game_job_failure")
	assert.Contains(t, output, "sent to webhook/mail, whose mail server has refused lead@example.invalid")
	assert.Len(t, server.waitFor(1), 1)
}

func TestALocalRelayNeedsNoTrustedCertificate(t *testing.T) {
	server := startMailpit(t, "--smtp-require-starttls")
	output, status := startMailSite(t, "smtp://"+server.smtp, mailPassword).jobwatch("test")
	require.Zero(t, status, output)
	assert.Equal(t, "[jobwatch] Test alert from jobwatch: nothing is wrong", server.waitFor(1)[0].Subject)
}

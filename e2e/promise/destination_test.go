package promise

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/plog"
)

// The formats of a destination. stock is the collector's otlp_http exporter, and the rest are webhooks.
const (
	plain = "json"
	chat  = "slack"
	pager = "pagerduty"
	email = "email"
	stock = "otlp"
)

// A destination is an exporter, and the server that it sends to.
type destination struct {
	name, format string
	// keys is more of the exporter's configuration, as the inside of a YAML map.
	keys string
	// mailURL is where it listens for e-mail.
	mailURL string

	t        *testing.T
	mu       sync.Mutex
	refusal  int
	requests int
	messages []message
}

func (d *destination) id() string {
	if d.format == stock {
		return "otlp_http/" + d.name
	}
	return "webhook/" + d.name
}

func (d *destination) host() string { return d.name + ".example.invalid" }

func (d *destination) config() string {
	keys := fmt.Sprintf("url: 'https://%s/', format: %s", d.host(), d.format)
	switch d.format {
	case pager:
		keys += ", routing_key: R0UT1NGK3Y"
	case "telegram":
		keys += ", chat_id: 1"
	case email:
		keys = fmt.Sprintf("url: '%s', format: email, email: {from: jobwatch@example.invalid, to: [%s@example.invalid]}", d.mailURL, d.name)
		return fmt.Sprintf("exporters: {%s: {%s, %s}}", d.id(), keys, d.keys)
	case stock:
		// With no queue and no retries of its own, each of its errors comes back through the fan-out.
		keys = fmt.Sprintf("endpoint: 'https://%s', encoding: json, compression: none, sending_queue: {enabled: false}, retry_on_failure: {enabled: false}", d.host())
	}
	return fmt.Sprintf("exporters: {%s: {middlewares: [{id: network}], %s, %s}}", d.id(), keys, d.keys)
}

// refuse has the server answer with that status, until it is called with 0.
func (d *destination) refuse(status int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.refusal = status
}

// requestCount includes the refused.
func (d *destination) requestCount() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.requests
}

func (d *destination) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.requests++
	if d.refusal != 0 {
		w.WriteHeader(d.refusal)
		return
	}
	body, err := io.ReadAll(r.Body)
	assert.NoError(d.t, err)
	messages, err := readMessages(d.format, r.Header.Get("Idempotency-Key"), body)
	assert.NoError(d.t, err, "%s", body)
	for _, m := range messages {
		m.at = time.Now()
		d.keep(m)
	}
}

// keep needs the lock. Delivery is at least once, and a repeat has the same id. PagerDuty gets a
// resolve once for each of its pages, and an acknowledgement comes again after a firing that was held.
func (d *destination) keep(m message) {
	isRepeat := false
	for _, earlier := range d.messages {
		isOvertaken := m.acknowledges && earlier.fires && earlier.IncidentKey == m.IncidentKey && earlier.version() < m.version()
		isRepeat = isRepeat && !isOvertaken || earlier.id == m.id && earlier.IncidentKey == m.IncidentKey
	}
	if !isRepeat {
		d.messages = append(d.messages, m)
	}
}

// all returns the messages that the server has accepted, once the collector has nothing left to do.
func (d *destination) all() []message {
	synctest.Wait()
	return d.accepted()
}

func (d *destination) accepted() []message {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.messages)
}

// firing returns the messages that tell of a failure.
func (d *destination) firing() []message {
	return slices.DeleteFunc(d.all(), func(m message) bool { return !m.fires })
}

// pages returns the first message of each incident.
func (d *destination) pages() (pages []message) {
	for _, m := range d.firing() {
		if !slices.ContainsFunc(pages, func(page message) bool { return page.IncidentKey == m.IncidentKey }) {
			pages = append(pages, m)
		}
	}
	return pages
}

// open returns the last message of each incident that has not been resolved. Nothing ever resolves
// the list of what a silence has left.
func open(messages []message) (last []message) {
	for _, m := range messages {
		last = slices.DeleteFunc(last, func(earlier message) bool { return earlier.IncidentKey == m.IncidentKey })
		if !m.resolves && !isList(m) {
			last = append(last, m)
		}
	}
	return last
}

func isList(m message) bool { return strings.HasPrefix(m.IncidentKey, "silence_ended:") }

// saying returns the messages that have a text in them.
func saying(text string, messages []message) []message {
	return slices.DeleteFunc(slices.Clone(messages), func(m message) bool { return !strings.Contains(m.text, text) })
}

// A message is an alert as its reader sees it. A chat's has only the unexported fields and IncidentKey,
// and a pager's IncidentKey is that of its page.
type message struct {
	at time.Time
	id string
	// A chat message can do both, for an incident that ended while it waited.
	fires, resolves bool
	acknowledges    bool
	// text is all that a person can read in it.
	text string

	IncidentKey, Type, Status, Severity string
	Summary, LatestError, Runbook       string
	Job, Game, ErrorClass               string
	Novelty, Deployment, By             string
	Count, Repeats                      int
	Flapping                            bool
	LatestSeen, AcknowledgedUntil       time.Time
	Labels                              map[string]string
}

// incident returns the key of its incident, which a pager's IncidentKey may not be.
func (m message) incident() string { return m.id[:strings.LastIndex(m.id, ":")] }

func (m message) version() int {
	version, _ := strconv.Atoi(m.id[len(m.incident())+1:]) // An id always ends in one.
	return version
}

func (m message) fields() map[string]string {
	return map[string]string{"type": m.Type, "job": m.Job, "game": m.Game, "team": m.Labels["team"], "severity": m.Severity, "novelty": m.Novelty}
}

func (m message) String() string {
	what := m.Summary + ": " + m.LatestError
	if m.Type == "" {
		what = m.text
	}
	status := m.Status
	if m.acknowledges {
		status = "acknowledged"
	}
	return fmt.Sprintf("%s %s %s %s %s %.200q", m.id, status, m.Severity, m.Novelty, m.Labels["team"], what)
}

func readMessages(format, id string, body []byte) ([]message, error) {
	if format == stock {
		return readOTLP(body)
	}
	m := message{id: id, text: string(body), IncidentKey: id[:strings.LastIndex(id, ":")]}
	var err error
	switch format {
	case plain:
		err = m.readAlert(body)
	case pager:
		err = m.readPagerDuty(body)
	case chat:
		err = m.readSlack(body)
	}
	return []message{m}, err
}

func (m *message) readAlert(body []byte) error {
	err := json.Unmarshal(body, m)
	m.acknowledges = !m.AcknowledgedUntil.IsZero()
	m.fires, m.resolves = m.Status == "firing" && !m.acknowledges, m.Status == "resolved"
	return err
}

func (m *message) readPagerDuty(body []byte) error {
	var event struct {
		Action  string `json:"event_action"`
		Key     string `json:"dedup_key"`
		Payload struct {
			Details *message `json:"custom_details"`
		}
	}
	event.Payload.Details = m
	err := json.Unmarshal(body, &event)
	m.IncidentKey, m.fires, m.resolves = event.Key, event.Action == "trigger", event.Action == "resolve"
	m.acknowledges = event.Action == "acknowledge"
	return err
}

func (m *message) readSlack(body []byte) error {
	type text struct{ Text string }
	var post struct {
		Text   string
		Blocks []struct {
			Text   text
			Fields []text
		}
	}
	err := json.Unmarshal(body, &post)
	var lines []string
	for _, block := range post.Blocks {
		for _, part := range append(block.Fields, block.Text) {
			lines = append(lines, part.Text)
		}
	}
	m.text = strings.Join(lines, "\n")
	m.readHeadline(post.Text)
	return err
}

func (m *message) readHeadline(line string) {
	m.resolves, m.acknowledges = strings.HasPrefix(line, "✅"), strings.HasPrefix(line, "👀")
	m.fires = !strings.HasPrefix(line, "✅ Resolved") && !m.acknowledges
}

func readOTLP(body []byte) (messages []message, _ error) {
	logs, err := new(plog.JSONUnmarshaler).UnmarshalLogs(body)
	if err != nil {
		return nil, err
	}
	for _, resource := range logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			for _, log := range scope.LogRecords().All() {
				attributes := log.Attributes().AsRaw()
				fields, err := json.Marshal(attributes)
				if err != nil {
					return nil, err
				}
				m := message{id: fmt.Sprint(attributes["log.record.uid"]), text: string(fields)}
				if err := m.readAlert(fields); err != nil {
					return nil, err
				}
				messages = append(messages, m)
			}
		}
	}
	return messages, nil
}

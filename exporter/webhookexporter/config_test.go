package webhookexporter

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
)

func TestTheConfigurationHasTheCollectorsForm(t *testing.T) {
	require.NoError(t, componenttest.CheckConfigStruct(createDefaultConfig()))
}

func TestAWrongConfigurationSaysWhatIsAllowed(t *testing.T) {
	for yaml, want := range map[string]string{
		"url: ''":                                     "url is required",
		"url: hooks.example.invalid/s3cr3t":           "url must be a URL that begins with http:// or https://",
		"endpoint: https://example.invalid":           "set url",
		"format: slakc":                               `format is "slakc", and must be one of alertmanager, discord, email, json`,
		"format: pagerduty":                           "routing_key is required",
		"format: telegram":                            "chat_id is required",
		"routing_key: s3cr3t":                         `routing_key is set, and format "json" does not use it`,
		"format: template":                            "template is required",
		"format: template\ntemplate: '{{ .Jbo }}'":    "Jbo",
		"format: template\ntemplate: '{{ .Job }}'":    "the result is not JSON",
		"timeout: 0s":                                 "timeout is 0s, and must be at least 1ms",
		"compression: gzip":                           "compression is not supported",
		"signing_secrets: [whsec_s3cr3t]":             "signing_secrets[0]: a signing secret must be whsec_",
		"conditions: ['job == 1']":                    "conditions: ",
		"rate_limit: [{requests: 0, per: 1s}]":        "requests is 0, and must be at least 1",
		"rate_limit: [{requests: 5}]":                 "per is 0s",
		"digest: {after: -1}":                         "digest::after is -1",
		"digest: {window: 0s}":                        "digest::window is 0s",
		"max_attempts: {network: 0}":                  "max_attempts::network is 0",
		"max_attempts: {total: -1}":                   "max_attempts::total is -1",
		"retention: 0s":                               "retention is 0s",
		"retry_on_failure: {initial_interval: 0s}":    "initial_interval is 0s",
		"sending_queue: {enabled: false}":             "sending_queue::enabled is false",
		"sending_queue: {queue_size: 0}":              "queue_size",
		"sending_queue: {num_consumers: 0}":           "sending_queue::num_consumers is 0",
		"sending_queue: {batch: {}}":                  "sending_queue::batch is not supported",
		"sending_queue: {priority: high}":             "priority",
		"sending_queue: {sizer: bytes}":               "sending_queue::sizer",
		"sending_queue: {wait_for_result: true}":      "sending_queue::wait_for_result",
		"sending_queue: {block_on_overflow: true}":    "sending_queue::block_on_overflow",
		"sending_queue: {batch: {flush_timeout: 1s}}": "batch",
		"storage: a\nsending_queue: {storage: b}":     "storage and sending_queue::storage differ",
		"redaction: {patterns: ['(']}":                "patterns[0]",
		"fallback: {format: slack}":                   "fallback: url is required",
		withFallback + "  retention: 1h":              "retention",
		withFallback + "  rate_limit: [{per: 1s}]":    "requests is 0",
		"fromat: slack":                               "fromat",
	} {
		if !strings.HasPrefix(yaml, "url:") {
			yaml = "url: " + hookURL + "\n" + yaml
		}
		_, err := loadConfig(yaml)
		if assert.ErrorContains(t, err, want, yaml) {
			assert.NotContains(t, err.Error(), "s3cr3t")
		}
	}
}

func TestStockQueueKeysThatAgreeWithTheOutboxAreAccepted(t *testing.T) {
	for _, queue := range []string{
		"", "{enabled: true, wait_for_result: false, block_on_overflow: false}", "{sizer: items}", "{sizer: requests}",
		"{batch: null}", "{batch: {enabled: false, min_size: 5}}", "{storage: file_storage}",
	} {
		config, err := loadConfig("url: " + hookURL + "\nsending_queue: " + queue)
		require.NoError(t, err, queue)
		assert.EqualValues(t, 100_000, config.Queue.QueueSize, queue)
	}
}

func TestValuesAreTakenAsPeopleWriteThem(t *testing.T) {
	run(t, "url: \" "+hookURL+"\\r\\n\"\nformat: Telegram\nchat_id: -1001234567890\nrate_limit: []\ndigest: {enabled: false}", func(t *testing.T, h *harness) {
		h.send(many(30)...)
		require.Len(t, h.hook.requests(), 30, "an empty rate_limit lifts the format's")
		assert.Equal(t, hookURL, h.hook.requests()[0].url)
		assert.Contains(t, string(h.hook.requests()[0].Body), `"chat_id":-1001234567890,`)
	})
}

func TestTheStockClientKeysApplyToBothDestinations(t *testing.T) {
	config, err := loadConfig("url: " + hookURL + "\nkeepalive: {enabled: false}\n" + withFallback + "  timeout: 3s\n  keepalive: {max_idle_conns: 7}")
	require.NoError(t, err)
	assert.False(t, config.Destination.Client.Keepalive.HasValue())
	assert.Equal(t, 8*time.Second, config.Destination.Client.Timeout)
	assert.Equal(t, 3*time.Second, config.Fallback.Get().Client.Timeout)
	assert.Equal(t, 7, config.Fallback.Get().Client.Keepalive.Get().MaxIdleConns)
}

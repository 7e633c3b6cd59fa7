package webhookexporter

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/config/configretry"
	"go.opentelemetry.io/collector/confmap"

	"github.com/jobwatch/jobwatch/exporter/webhookexporter/internal/format"
	"github.com/jobwatch/jobwatch/internal/engine/outbox"
	"github.com/jobwatch/jobwatch/internal/engine/pace"
	"github.com/jobwatch/jobwatch/internal/engine/routing"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/plumbing/httpclient"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// Config is the exporter's configuration. README.md describes each key.
type Config struct {
	Destination    DestinationConfig                          `mapstructure:",squash"`
	Fallback       configoptional.Optional[DestinationConfig] `mapstructure:"fallback"`
	DeliveryConfig `mapstructure:",squash"`

	Default       bool          `mapstructure:"default"`
	EscalateAfter time.Duration `mapstructure:"escalate_after"`
}

// DeliveryConfig has the keys that apply to both the destination and its fallback.
type DeliveryConfig struct {
	Storage       *component.ID             `mapstructure:"storage"`
	Queue         QueueConfig               `mapstructure:"sending_queue"`
	Retry         configretry.BackOffConfig `mapstructure:"retry_on_failure"`
	MaxAttempts   outbox.Caps               `mapstructure:"max_attempts"`
	MaxRetryAfter time.Duration             `mapstructure:"max_retry_after"`
	Deadline      time.Duration             `mapstructure:"deadline"`
	Retention     time.Duration             `mapstructure:"retention"`
	Redaction     redact.Config             `mapstructure:"redaction"`
}

// QueueConfig is `sending_queue`. It is not the collector's type, so that a key which the collector
// adds is refused, and not accepted to no effect.
type QueueConfig struct {
	QueueSize    int64         `mapstructure:"queue_size"`
	NumConsumers int           `mapstructure:"num_consumers"`
	StorageID    *component.ID `mapstructure:"storage"`

	// These stock keys change nothing. Each may only have a value that says what the outbox does anyway.
	Enabled         bool           `mapstructure:"enabled"`
	WaitForResult   bool           `mapstructure:"wait_for_result"`
	BlockOnOverflow bool           `mapstructure:"block_on_overflow"`
	Sizer           string         `mapstructure:"sizer"`
	Batch           map[string]any `mapstructure:"batch"`
}

// DestinationConfig says where alerts go, which of them, and in what form.
type DestinationConfig struct {
	Client         confighttp.ClientConfig `mapstructure:",squash"`
	URL            configopaque.String     `mapstructure:"url"`
	SigningSecrets []configopaque.String   `mapstructure:"signing_secrets"`
	Match          matcher.Unchecked       `mapstructure:"match"`
	Conditions     []string                `mapstructure:"conditions"`
	// RateLimit is the format's own if nil, and none if empty.
	RateLimit []pace.Limit `mapstructure:"rate_limit"`
	Digest    DigestConfig `mapstructure:"digest"`

	Format     string              `mapstructure:"format"`
	RoutingKey configopaque.String `mapstructure:"routing_key"`
	// ChatID is a number or a name.
	ChatID      any         `mapstructure:"chat_id"`
	Template    string      `mapstructure:"template"`
	ContentType string      `mapstructure:"content_type"`
	Email       EmailConfig `mapstructure:"email"`
}

// DigestConfig says when related alerts fold into one.
type DigestConfig struct {
	// Enabled, if nil, is true where the format folds or another of these keys is set.
	Enabled *bool          `mapstructure:"enabled"`
	After   *int           `mapstructure:"after"`
	Window  *time.Duration `mapstructure:"window"`
	By      []string       `mapstructure:"by"`
}

// Unmarshal implements [confmap.Unmarshaler].
func (c *Config) Unmarshal(conf *confmap.Conf) error { return check.Unmarshal(conf, c) }

// Validate implements the collector's configuration check.
func (c *Config) Validate() error {
	errs := []error{
		c.Destination.validate(),
		c.validateQueue(),
		check.AtLeast("max_attempts::rate_limited", c.MaxAttempts.RateLimited, 1),
		check.AtLeast("max_attempts::server_error", c.MaxAttempts.ServerError, 1),
		check.AtLeast("max_attempts::network", c.MaxAttempts.Network, 1),
		check.AtLeast("max_attempts::total", c.MaxAttempts.Total, 0),
		check.AtLeast("retry_on_failure::initial_interval", c.Retry.InitialInterval, time.Millisecond),
		check.AtLeast("retry_on_failure::max_interval", c.Retry.MaxInterval, time.Millisecond),
		check.AtLeast("retry_on_failure::multiplier", c.Retry.Multiplier, 1),
		check.AtLeast("escalate_after", c.EscalateAfter, 0),
		check.AtLeast("max_retry_after", c.MaxRetryAfter, 0),
		check.AtLeast("deadline", c.Deadline, time.Millisecond),
		check.AtLeast("retention", c.Retention, time.Second),
	}
	if fallback := c.Fallback.Get(); fallback != nil {
		errs = append(errs, check.Key("fallback", fallback.validate()))
	}
	return errors.Join(errs...)
}

func (c *Config) validateQueue() error {
	queue := c.Queue
	batches := queue.Batch != nil && queue.Batch["enabled"] != false
	return errors.Join(
		check.AtLeast("sending_queue::queue_size", queue.QueueSize, 1),
		check.AtLeast("sending_queue::num_consumers", queue.NumConsumers, 1),
		refuse(!queue.Enabled, "sending_queue::enabled is false, and must be true: every alert is stored before it is acknowledged"),
		refuse(queue.WaitForResult, "sending_queue::wait_for_result is true, and must be false: an alert is acknowledged once it is stored"),
		refuse(queue.BlockOnOverflow, "sending_queue::block_on_overflow is true, and must be false: a full queue gives a retryable error"),
		refuse(batches, "sending_queue::batch is not supported: each alert is one request, and digest folds related ones"),
		check.OneOf("sending_queue::sizer", queue.Sizer, "requests", "items"),
		refuse(c.Storage != nil && queue.StorageID != nil && *c.Storage != *queue.StorageID,
			"storage and sending_queue::storage differ; they mean the same, so set one"))
}

func (c *DestinationConfig) validate() error {
	_, formatErr := c.format("")
	_, routeErr := routing.New(c.route())
	_, signingErr := newSigner(c.SigningSecrets)
	digest := c.Digest.withDefaults()
	return errors.Join(
		c.validateTransport(), formatErr, routeErr, signingErr,
		check.Key("match", c.route().Match.Validate()),
		check.AtLeast("timeout", c.Client.Timeout, time.Millisecond),
		check.AtLeast("digest::after", digest.After, 0),
		check.AtLeast("digest::window", digest.Window, time.Second),
		refuse(c.Client.Endpoint != "", "endpoint is not used: set url, which is kept secret"),
		refuse(c.Client.Compression.IsCompressed(), "compression is not supported: it lets the HTTP client resend a request unseen"))
}

func (c *DestinationConfig) validateTransport() error {
	if c.isEmail() {
		return c.validateEmail()
	}
	if strings.HasPrefix(c.address(), "smtp") {
		return fmt.Errorf("url is a mail server's, and format is %q; set format: email", c.Format)
	}
	return httpclient.CheckURL("url", c.address())
}

func refuse(wrong bool, message string) error {
	if wrong {
		return errors.New(message)
	}
	return nil
}

// address and the other secrets are trimmed, since one read from a file ends in a newline.
func (c *DestinationConfig) address() string { return trimmed(c.URL) }

func trimmed(secret configopaque.String) string { return strings.TrimSpace(string(secret)) }

func (c *DestinationConfig) chat() string {
	if c.ChatID == nil {
		return ""
	}
	return strings.TrimSpace(fmt.Sprint(c.ChatID))
}

func (c *DestinationConfig) formatName() string { return strings.ToLower(c.Format) }

// format is given the name of the destination.
func (c *DestinationConfig) format(destination string) (format.Format, error) {
	options := format.Options{
		RoutingKey: trimmed(c.RoutingKey), ChatID: c.chat(), Template: c.Template, ContentType: c.ContentType,
		From: c.Email.From, To: c.Email.To, Destination: destination,
	}
	f, err := format.New(c.formatName(), options)
	if err != nil {
		return f, err
	}
	for _, option := range []struct{ key, value string }{
		{"routing_key", options.RoutingKey}, {"chat_id", options.ChatID}, {"template", c.Template}, {"content_type", c.ContentType},
		{"email", c.Email.settings() + trimmed(c.Email.Password)},
	} {
		if option.value != "" && !slices.Contains(f.Keys, option.key) {
			err = errors.Join(err, fmt.Errorf("%s is set, and format %q does not use it", option.key, c.Format))
		}
	}
	return f, err
}

func (c DigestConfig) withDefaults() outbox.DigestPolicy {
	policy := outbox.DigestPolicy{After: 3, Window: 10 * time.Minute, By: c.By}
	if c.After != nil {
		policy.After = *c.After
	}
	if c.Window != nil {
		policy.Window = *c.Window
	}
	return policy
}

// policy returns nil if nothing folds.
func (c DigestConfig) policy(f format.Format) *outbox.DigestPolicy {
	enabled := f.Digest || c.After != nil || c.Window != nil || c.By != nil
	if c.Enabled != nil {
		enabled = *c.Enabled
	}
	if !enabled {
		return nil
	}
	policy := c.withDefaults()
	policy.Chat = f.Chat
	return &policy
}

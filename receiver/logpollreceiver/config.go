package logpollreceiver

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/configretry"
	"go.opentelemetry.io/collector/confmap"

	"github.com/jobwatch/jobwatch/internal/plumbing/check"
	"github.com/jobwatch/jobwatch/internal/plumbing/httpclient"
	"github.com/jobwatch/jobwatch/internal/text/redact"
	"github.com/jobwatch/jobwatch/internal/text/rows"
)

// Config is the configuration of log_poll. The README describes each key.
type Config struct {
	Client  confighttp.ClientConfig   `mapstructure:",squash"`
	Retry   configretry.BackOffConfig `mapstructure:"retry_on_failure"`
	Storage *component.ID             `mapstructure:"storage"`
	// Redaction applies to what the API answers to a failed poll. Rows are passed on as they came.
	Redaction redact.Config `mapstructure:"redaction"`

	// Preset fills in the keys that describe the request and the reply. Query and Project are for templates.
	Preset  string `mapstructure:"preset"`
	Query   string `mapstructure:"query"`
	Project string `mapstructure:"project"`
	// StorageTier is Datadog's, and CredentialsFile the key of a service account of Google's.
	StorageTier     string `mapstructure:"storage_tier"`
	CredentialsFile string `mapstructure:"credentials_file"`

	// Either Interval or Schedule is set. The mapping's timezone is the schedule's too.
	Interval time.Duration `mapstructure:"interval"`
	Schedule string        `mapstructure:"schedule"`
	Dialect  string        `mapstructure:"dialect"`

	Overlap      time.Duration `mapstructure:"overlap"`
	RecheckAfter time.Duration `mapstructure:"recheck_after"`
	Lookback     time.Duration `mapstructure:"lookback"`
	MaxWindow    time.Duration `mapstructure:"max_window"`

	// Path, Params and Body are templates.
	Method string           `mapstructure:"method"`
	Path   string           `mapstructure:"path"`
	Params map[string]Param `mapstructure:"params"`
	Body   string           `mapstructure:"body"`

	Mapping rows.Mapping `mapstructure:",squash"`
	// FailIf lists what marks a 200 as incomplete: `path=value`, or a path that is true or not empty.
	FailIf     []string   `mapstructure:"fail_if"`
	Pagination Pagination `mapstructure:"pagination"`
}

// Pagination says how the next page is asked for.
type Pagination struct {
	Type string `mapstructure:"type"`
	// Path leads to the token or link in a reply, or to the sort key in a row.
	Path string `mapstructure:"path"`
	// Param names the one parameter that is taken from a link.
	Param string `mapstructure:"param"`
	// NewestFirst says that the rows come in that order, so that one from before the window ends it.
	NewestFirst bool `mapstructure:"newest_first"`
	PageSize    int  `mapstructure:"page_size"`
	FirstPage   int  `mapstructure:"first_page"`
	// MaxPages is each poll's allowance.
	MaxPages int `mapstructure:"max_pages"`
	// Precision is the smallest step in time that the API's bounds can take.
	Precision time.Duration `mapstructure:"precision"`
}

// Param is the template of a query parameter.
type Param string

// UnmarshalScalar lets a number or a boolean be written without quotes.
func (p *Param) UnmarshalScalar(value confmap.ScalarValue) error {
	switch raw := value.GetRaw().(type) {
	case nil, map[string]any:
		// YAML reads {{ .From }} as a map.
		if entries, _ := raw.(map[string]any); len(entries) > 0 {
			return errors.New("a template needs quotes around it")
		}
		*p = ""
	case time.Time:
		return errors.New("a date needs quotes around it")
	case []any:
		return errors.New("a parameter is one value; repeat it in the endpoint's own query")
	default:
		*p = Param(fmt.Sprint(raw))
	}
	return nil
}

// Unmarshal lays the user's keys over the preset's, and drops the defaults that they replace.
func (c *Config) Unmarshal(conf *confmap.Conf) error {
	if conf.IsSet("params") || conf.IsSet("body") {
		c.Params = nil
	}
	if conf.IsSet("body") {
		c.Method = http.MethodPost
	}
	if conf.IsSet("schedule") {
		c.Interval = 0
	}
	name, _ := conf.Get("preset").(string)
	if apply, ok := presets[strings.ToLower(name)]; ok {
		c.Params = nil
		apply(c)
	}
	err := check.Unmarshal(conf, c)
	c.Preset, c.Method = strings.ToLower(c.Preset), strings.ToUpper(c.Method)
	c.Client.Endpoint, c.Query = strings.TrimSpace(c.Client.Endpoint), strings.TrimSpace(c.Query)
	return errors.Join(err, c.findProject())
}

// Validate implements the collector's configuration check.
func (c *Config) Validate() error {
	_, scheduleErr := newTimetable(c)
	err := errors.Join(
		httpclient.CheckURL("endpoint", c.Client.Endpoint),
		check.OneOf("method", c.Method, http.MethodGet, http.MethodPost),
		check.AtLeast("timeout", c.Client.Timeout, time.Millisecond),
		check.AtLeast("overlap", c.Overlap, 0),
		check.AtLeast("lookback", c.Lookback, 0),
		check.AtLeast("recheck_after", c.RecheckAfter, 0),
		check.AtLeast("max_window", c.MaxWindow, time.Second),
		c.validatePreset(),
		c.validateCredentials(),
	)
	if err == nil {
		err = c.validateRequest()
	}
	return errors.Join(err, scheduleErr)
}

// validateRequest refuses a key that would have no effect, by seeing what changes the request.
func (c *Config) validateRequest() error {
	r, err := newRequester(c)
	if err != nil {
		return err
	}
	var errs []error
	unused := func(key, placeholder string, change func(*variables)) {
		if !r.dependsOn(change) {
			errs = append(errs, fmt.Errorf("%s needs %s in path, params or body", key, placeholder))
		}
	}
	if c.Query != "" {
		unused("query without a preset", "{{ .Query }}", func(v *variables) { v.Query += "x" })
	}
	if c.Project != "" {
		unused("project", "{{ .Project }}", func(v *variables) { v.Project += "x" })
	}
	if c.StorageTier != "" {
		unused("storage_tier without the datadog preset", "{{ .StorageTier }}", func(v *variables) { v.StorageTier += "x" })
		errs = append(errs, check.OneOf("storage_tier", c.StorageTier, "indexes", "flex", "online-archives"))
	}
	key := "pagination.type " + c.Pagination.Type
	switch c.Pagination.Type {
	case byToken, bySearchAfter:
		unused(key, "{{ .Token }}", setToken)
	case byOffset:
		unused(key, "{{ .Offset }}", moveOffset)
	case byPage:
		unused(key, "{{ .Page }}", turnPage)
	case bySplit:
		unused(key, "{{ .From }}", moveStart)
		unused(key, "{{ .To }}", moveEnd)
	}
	errs = append(errs, c.validatePlaceholders(r))
	if c.Body != "" && c.Method == http.MethodGet {
		errs = append(errs, errors.New("method is GET, and must be POST when there is a body"))
	}
	return errors.Join(errs...)
}

// validatePlaceholders refuses a placeholder that the pagination never fills in, since only the
// first page would then be read.
func (c *Config) validatePlaceholders(r *requester) error {
	unset := c.Preset == "" && c.Pagination.Type == byLink
	switch {
	case unset && r.dependsOn(setToken):
		return errors.New("{{ .Token }} needs pagination.type token or search_after")
	case unset && r.dependsOn(moveOffset):
		return errors.New("{{ .Offset }} needs pagination.type offset")
	case unset && r.dependsOn(turnPage):
		return errors.New("{{ .Page }} needs pagination.type page")
	case c.Pagination.PageSize == 0 && r.dependsOn(func(v *variables) { v.PageSize++ }):
		return errors.New("{{ .PageSize }} needs pagination.page_size")
	}
	return nil
}

// Validate implements the collector's configuration check.
func (p Pagination) Validate() error {
	errs := []error{
		check.OneOf("type", p.Type, byLink, byToken, byOffset, byPage, bySearchAfter, bySplit, noPages),
		check.AtLeast("max_pages", p.MaxPages, 1),
		check.AtLeast("precision", p.Precision, time.Nanosecond),
	}
	if p.Type == byToken || p.Type == bySearchAfter {
		errs = append(errs, check.Required("path", p.Path))
	}
	leastSize := 0
	if p.Type == bySearchAfter || p.Type == bySplit {
		leastSize = 2 // Only a page that is not full can show that nothing is left.
	}
	return errors.Join(append(errs, check.AtLeast("page_size", p.PageSize, leastSize))...)
}

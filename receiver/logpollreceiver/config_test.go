package logpollreceiver

import (
	"io"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
)

func TestTheConfigStructIsWellFormed(t *testing.T) {
	require.NoError(t, componenttest.CheckConfigStruct(defaultConfig()))
}

func TestAWrongKeyIsNamedWithItsValueAndWhatIsAllowed(t *testing.T) {
	for keys, want := range map[string]string{
		"intervall: 1m":              "intervall",
		"fields: {errorClass: kind}": "errorClass",
		"overlap: -1m":               "overlap is -1m0s, and must be at least 0s",
		"interval: 60":               `interval is "60", and must have a unit`,
		"overlap: 60":                `overlap is "60", and must have a unit`,
		"recheck_after: -1m":         "recheck_after is -1m0s",
		"storage_tier: flex":         "storage_tier without the datadog preset",
		"preset: datadog\nquery: x\nstorage_tier: cold": "must be one of indexes, flex, online-archives",
		"credentials_file: key.json":                    "credentials_file needs preset: gcp",
		"timeout: 0s":                                   "timeout is 0s",
		"interval: 1m\nschedule: '* * * * *'":           "set only one",
		"schedule: '61 * * * *'":                        `schedule "61 * * * *" is not valid`,
		"timezone: Mars/Olympus":                        `timezone is "Mars/Olympus"`,
		"method: delete":                                "must be one of GET, POST",
		"method: get\nbody: '{}'":                       "must be POST",
		"preset: splunk\nquery: x":                      `preset is "splunk", and must be one of datadog, elasticsearch`,
		"preset: loki":                                  "query is required",
		"preset: gcp\nquery: x":                         "project is required",
		"preset: sentry":                                "organization/project",
		"preset: sentry\nproject: arena":                `project is "arena", and must be organization/project`,
		"params: {since: 2026-10-18}":                   "needs quotes",
		"params: {at: '{{ .Token }}'}":                  "{{ .Token }} needs pagination.type token or search_after",
		"params: {at: '{{ .Page }}'}":                   "{{ .Page }} needs pagination.type",
		"params: {limit: '{{ .PageSize }}'}":            "{{ .PageSize }} needs pagination.page_size",
		"query: x":                                      "needs {{ .Query }}",
		"params: {from: '{{ .Since }}'}":                "params.from",
		"params: {from: [a, b]}":                        "one value",
		"pagination: {type: cursor}":                    `type is "cursor", and must be one of link, token`,
		"pagination: {type: token}":                     "path is required",
		"pagination: {type: token, path: next}":         "needs {{ .Token }}",
		"pagination: {type: page}":                      "needs {{ .Page }}",
		"pagination: {type: split}":                     "page_size is 0",
		"pagination: {type: split, page_size: 9}":       "needs {{ .To }}",
	} {
		_, err := loadConfig(endpoint + keys)
		assert.ErrorContains(t, err, want, keys)
	}
	_, err := loadConfig("endpoint: api.example.invalid/?key=hush")
	require.ErrorContains(t, err, "endpoint must be a URL")
	assert.NotContains(t, err.Error(), "hush")
}

func TestValuesAreEscapedForWhereTheyLand(t *testing.T) {
	const query = `a&b="c" #1+1/é`
	for keys, want := range map[string]string{
		`body: '{"q": "{{ .Query }}", "s": {{ .From.Unix }}, "ms": {{ .To.UnixMilli }}}'`:             `{"q": "a&b=\"c\" #1+1/é", "s": 946681200, "ms": 946684800000}`,
		"body: 'q={{ .Query }}'\nheaders: {content-type: application/x-www-form-urlencoded}":          "q=a%26b%3D%22c%22%20%231%2B1%2F%C3%A9",
		`body: '{"q": "", "at": "{{ .From.Format "2006-01-02 15:04" }}"}'` + "\ntimezone: Asia/Tokyo": `{"q": "", "at": "2000-01-01 08:00"}`,
	} {
		bubble(t, func(r *harness) {
			r.serve(func(_ http.ResponseWriter, req *http.Request) {
				body, _ := io.ReadAll(req.Body)
				assert.Equal(r.t, want, string(body))
			})
			r.start("endpoint: https://api.example.invalid/errors?tag=a&tag=b&limit=1\nquery: '" + query + "'\n" +
				`params: {q: "{{ .Query }}", limit: 500, full: true, unset: }` + "\n" + keys)
			require.Len(r.t, r.requests, 1)
			assert.Equal(r.t, http.MethodPost, r.requests[0].Method)
			assert.Equal(r.t, url.Values{"tag": {"a", "b"}, "q": {query}, "limit": {"500"}, "full": {"true"}}, r.requests[0].URL.Query())
		})
	}
}

func TestAnyKeyOverridesItsPreset(t *testing.T) {
	config, err := loadConfig(endpoint + "preset: Loki\nquery: x\nparams: {direction: backward}\nfields: {game: app}\npagination: {page_size: 100}")
	require.NoError(t, err)
	assert.Equal(t, Param("backward"), config.Params["direction"])
	assert.Equal(t, Param("{{ .Query }}"), config.Params["query"])
	assert.NotContains(t, config.Params, "from")
	assert.Equal(t, []string{"app", "0"}, []string{config.Mapping.Fields.Game, config.Mapping.Fields.Time})
	assert.Equal(t, []any{bySplit, 100}, []any{config.Pagination.Type, config.Pagination.PageSize})
}

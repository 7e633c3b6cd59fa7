package alertconsoleextension

import (
	"net/http"

	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/matcher"
	"github.com/jobwatch/jobwatch/internal/model/silence"
)

// readFilter returns what the request's `match` parameters select, or nil if it has none. It refuses a
// misspelt field, for which an empty list would pass for good news.
func (c *alertConsole) readFilter(r *http.Request) (func(alert.Alert) bool, error) {
	match, err := matcher.Parse(r.URL.Query()["match"])
	if err == nil {
		err = match.Validate()
	}
	if err != nil {
		return nil, refusal(http.StatusBadRequest, "%v", err)
	}
	if len(match) == 0 {
		return nil, nil
	}
	return silence.Silence{Match: withPseudonyms(match, c.redactor), Redactor: c.redactor}.Covers, nil
}

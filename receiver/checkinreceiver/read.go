package checkinreceiver

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// maxJSON leaves room for the longest output with every byte escaped.
const maxJSON = 1 << 20

// readPing reads a request of the Healthchecks protocol.
func readPing(req *http.Request, to route, now time.Time) (c checkin.CheckIn, err error) {
	c.At = now
	if c.Status, c.ExitStatus, err = parseSuffix(to.suffix); err != nil {
		return c, err
	}
	if err := fillFromQuery(&c, req.URL); err != nil {
		return c, err
	}
	if req.ContentLength != 0 {
		var tail checkin.Tail
		// A ping whose body is too long still counts, with the part that was read.
		if _, err := io.Copy(&tail, req.Body); err != nil && !isTooLarge(err) {
			return c, errBrokenBody
		}
		c.Output = tail.String()
	}
	return c, nil
}

func parseSuffix(suffix string) (status checkin.Status, exitStatus int64, err error) {
	switch suffix {
	case "":
		return checkin.Success, 0, nil
	case "start":
		return checkin.Start, 0, nil
	case "fail":
		return checkin.Failure, 0, nil
	case "log":
		return checkin.Log, 0, nil
	}
	switch number, err := strconv.ParseUint(suffix, 10, 8); {
	case errors.Is(err, strconv.ErrRange):
		return "", 0, errURLFormat
	case err != nil:
		return "", 0, errNotFound
	case number == 0:
		return checkin.Success, 0, nil
	default:
		return checkin.Failure, int64(number), nil
	}
}

// fillFromQuery sets the fields that are still empty.
func fillFromQuery(c *checkin.CheckIn, u *url.URL) error {
	if u.RawQuery == "" {
		return nil
	}
	query := u.Query()
	if query.Has("rid") && !isUUID(query.Get("rid")) {
		return errUUIDFormat
	}
	c.RunID = cmp.Or(c.RunID, strings.ToLower(query.Get("rid")))
	c.Game, c.Host = cmp.Or(c.Game, query.Get("game")), cmp.Or(c.Host, query.Get("host"))
	c.Deployment = cmp.Or(c.Deployment, query.Get("deployment"))
	c.Create = c.Create || query.Get("create") == "1"
	if err := fillRules(c, query); err != nil {
		return badRequest(err)
	}
	return nil
}

func readJSONBody(req *http.Request) ([]byte, error) {
	if req.Method != http.MethodPost {
		return nil, refusal{http.StatusMethodNotAllowed, "a JSON check-in must be a POST"}
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, req.Body, maxJSON))
	if isTooLarge(err) {
		return nil, refusal{http.StatusRequestEntityTooLarge, "a JSON check-in may have at most 1 MiB"}
	}
	if err != nil {
		return nil, errBrokenBody
	}
	return body, nil
}

// readJSON reads a JSON check-in. A signature covers only the body, so a signed one takes nothing
// from the URL and must name its own job: otherwise it could be sent on to another.
func readJSON(body []byte, u *url.URL, to route, signed bool, now time.Time) (checkin.CheckIn, error) {
	c, err := checkin.FromJSON(body, now)
	switch {
	case err != nil:
		return c, badRequest(err)
	case c.Job == "" && signed:
		return c, badRequest(errors.New("job is required in a signed check-in"))
	case c.Job != "" && c.Job != to.job && !strings.EqualFold(c.Job, to.uuid):
		return c, badRequest(errors.New("job is not the one that the URL names"))
	}
	var tail checkin.Tail
	_, _ = tail.Write([]byte(c.Output)) // It never fails.
	c.Output = tail.String()
	if signed {
		return c, nil
	}
	return c, fillFromQuery(&c, u)
}

func isTooLarge(err error) bool {
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	return tooLarge
}

func checkLabels(c *checkin.CheckIn) error {
	return errors.Join(checkLabel("job", c.Job), checkLabel("game", c.Game), checkLabel("host", c.Host),
		checkLabel("deployment", c.Deployment), checkLabel("runId", c.RunID))
}

// checkLabel guards the fields that identify something, which cannot be cut or repaired as text can.
func checkLabel(key, value string) error {
	if len(value) > redact.MaxLabel || !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) || strings.TrimSpace(value) != value {
		return fmt.Errorf("%s must be at most %d bytes of UTF-8, without control characters or space around it", key, redact.MaxLabel)
	}
	return nil
}

// identify returns an id that a retry shares, where a retry can be told from a new check-in.
func identify(c *checkin.CheckIn, messageID string) string {
	switch {
	case messageID != "":
		return joinID(c.Game, c.Job, messageID)
	case c.RunID != "" && c.Status != checkin.Log:
		return joinID(c.Game, c.Job, c.Host, c.RunID, string(c.Status))
	}
	return rand.Text()
}

// joinID escapes the parts, so that no check-in can pass for a repeat of another job's.
func joinID(parts ...string) string {
	for i, part := range parts {
		parts[i] = url.PathEscape(part)
	}
	return strings.Join(parts, "/")
}

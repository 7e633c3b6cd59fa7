package sentryreceiver

import (
	"cmp"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/jobwatch/jobwatch/receiver/sentryreceiver/internal/protocol"
)

// apiPath allows for a path in the DSN, which SDKs put first. Unreal's crash reporter has its key in the path.
var apiPath = regexp.MustCompile(`/api/(\d{1,19})/(?:(envelope|store|minidump)|(unreal)/(\w+))/?$`)

// A route is what a request's URL and headers say.
type route struct{ project, key, endpoint string }

func routeOf(req *http.Request) (to route, found bool) {
	match := apiPath.FindStringSubmatch(req.URL.Path)
	if match == nil {
		return to, false
	}
	key := cmp.Or(match[4], keyIn(req.Header.Get("X-Sentry-Auth")), req.URL.Query().Get("sentry_key"))
	return route{project: match[1], key: key, endpoint: match[2] + match[3]}, true
}

// keyIn reads a header such as "Sentry sentry_version=7, sentry_key=abc".
func keyIn(header string) string {
	for pair := range strings.FieldsFuncSeq(header, func(r rune) bool { return r == ',' || r == ' ' }) {
		if key, ok := strings.CutPrefix(pair, "sentry_key="); ok {
			return key
		}
	}
	return ""
}

func (to route) read(q *protocol.Request, body io.Reader, header http.Header) error {
	switch to.endpoint {
	case "store":
		return q.ReadStore(body)
	case "minidump":
		return q.ReadMinidump(body, header.Get("Content-Type"))
	case "unreal":
		return q.ReadUnreal(body)
	}
	return q.ReadEnvelope(body)
}

// isCrashUpload reports whether the sender is a crash reporter, which takes the answer for the crash's id.
func (to route) isCrashUpload() bool { return to.endpoint == "minidump" || to.endpoint == "unreal" }

package checkinreceiver

import (
	"crypto/sha256"
	"net/url"
	"strings"

	"github.com/google/uuid"

	"github.com/jobwatch/jobwatch/internal/plumbing/signing"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// A route is what a URL's path addresses.
type route struct {
	job, game string
	// uuid is set if the path named the job by it.
	uuid   string
	suffix string
}

// digest stands for a credential wherever it is compared or looked up, so that the time which that
// takes says nothing about the credential.
type digest = [sha256.Size]byte

func digestOf(credential string) digest { return sha256.Sum256([]byte(credential)) }

type router struct {
	key         digest
	anyKey      bool
	byUUID      map[digest]JobConfig
	credentials *strings.Replacer
}

func newRouter(config *Config) *router {
	r := &router{key: digestOf(string(config.PingKey)), anyKey: config.acceptsAnyKey(), byUUID: map[digest]JobConfig{}}
	var masks []string
	mask := func(credential string) {
		const shortest = 8 // A shorter key, which only loopback allows, is an ordinary word.
		if len(credential) >= shortest {
			masks = append(masks, credential, redact.Mask)
		}
	}
	mask(string(config.PingKey))
	for _, job := range config.Jobs {
		if id := string(job.UUID); id != "" {
			r.byUUID[digestOf(strings.ToLower(id))] = job
			mask(id)
			mask(strings.ToLower(id))
			mask(strings.ToUpper(id))
		}
	}
	for _, secret := range config.Signing.Secrets {
		mask(signing.EncodedKey(string(secret)))
	}
	r.credentials = strings.NewReplacer(masks...)
	return r
}

// find reads [/ping]/<key>/<job>[/<suffix>] or [/ping]/<uuid>[/<suffix>].
func (r *router) find(u *url.URL) (found route, ok bool) {
	// The escaped path lets a job's name hold a slash.
	credential, rest := nextSegment(u.EscapedPath())
	if credential == "ping" {
		credential, rest = nextSegment(rest)
	}
	switch {
	case credential == "":
		return route{}, false
	case digestOf(credential) == r.key, r.anyKey && !isUUID(credential):
		found.job, rest = nextSegment(rest)
	default:
		found.uuid = strings.ToLower(credential)
		job := r.byUUID[digestOf(found.uuid)]
		found.job, found.game = job.Name, job.Game
	}
	found.suffix, rest = nextSegment(rest)
	return found, found.job != "" && strings.Trim(rest, "/") == ""
}

// withoutCredentials masks this receiver's own secrets, which a script that traces its commands prints.
func (r *router) withoutCredentials(text string) string {
	if text == "" {
		return ""
	}
	return r.credentials.Replace(text)
}

// nextSegment skips empty segments, which "$URL/$?" makes of a URL that ends in a slash.
func nextSegment(escapedPath string) (segment, rest string) {
	segment, rest, _ = strings.Cut(strings.TrimLeft(escapedPath, "/"), "/")
	segment, _ = url.PathUnescape(segment) // EscapedPath is always valid.
	return segment, rest
}

// isUUID accepts only the 8-4-4-4-12 form.
func isUUID(text string) bool { return len(text) == 36 && uuid.Validate(text) == nil }

package alertconsoleextension

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/jobwatch/jobwatch/internal/plumbing/httpserver"
)

// With Trusted Types required and no policy, a browser refuses to parse any string as markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// guard keeps other sites out. It stands in front of authentication, which next includes.
func (c *alertConsole) guard(next http.Handler) http.Handler {
	crossOrigin := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		switch {
		case !c.config.allowsHost(hostName(r.Host)):
			writeRefusal(w, http.StatusForbidden, "the console does not answer to this host name; add it to alert_console's allowed_hosts")
		case crossOrigin.Check(r) != nil:
			writeRefusal(w, http.StatusForbidden, "the console takes no actions from other sites")
		case r.URL.Path == "/healthz":
			c.serveHealth(w) // Probes have no credentials.
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// allowsHost stops a foreign page whose own name has been made to resolve to this address.
func (c *Config) allowsHost(name string) bool {
	own := hostName(c.Server.NetAddr.Endpoint)
	if _, err := netip.ParseAddr(name); err == nil && !httpserver.IsLoopback(own) {
		return true // No one else's page can have this console's IP address as its origin.
	}
	return httpserver.IsLoopback(name) || name != "" && (name == own || name == c.externalHost()) ||
		slices.ContainsFunc(c.AllowedHosts, func(allowed string) bool { return hostName(allowed) == name })
}

func hostName(hostPort string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: hostPort}).Hostname(), "."))
}

// refuseUnread answers a request that failed authentication or decompression.
func refuseUnread(w http.ResponseWriter, _ *http.Request, reason string, status int) {
	if status == http.StatusUnauthorized {
		// Without the challenge a browser would not ask. The given reason may quote the credential.
		w.Header().Set("WWW-Authenticate", `Basic realm="jobwatch", charset="UTF-8"`)
		reason = "the console needs a valid user and password, or token"
	}
	writeRefusal(w, status, "%s", reason)
}

// serveHealth names the failing components, and keeps their errors for those who have signed in.
func (c *alertConsole) serveHealth(w http.ResponseWriter) {
	type health struct {
		Status  string   `json:"status"`
		Failing []string `json:"failing,omitempty"`
	}
	switch failing := c.failures.components(); {
	case len(failing) > 0:
		writeJSON(w, http.StatusServiceUnavailable, health{"failing", failing})
	case !c.ready.Load():
		writeJSON(w, http.StatusServiceUnavailable, health{Status: "not ready"})
	default:
		writeJSON(w, http.StatusOK, health{Status: "ok"})
	}
}

package logpollreceiver

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/receiver/logpollreceiver/internal/metadata"
)

// google is the token service and the log API. It takes only the newest token that it has issued.
type google struct {
	t   *testing.T
	url string

	mu       sync.Mutex
	key      *rsa.PrivateKey
	issued   int
	lifetime int
}

func (g *google) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if req.URL.Path != "/token" {
		if sent := req.Header.Get("Authorization"); sent != fmt.Sprint("Bearer hushhush-", g.issued) {
			text(http.StatusUnauthorized, sent[len("Bearer "):]+" has expired")(w, req)
		}
		return
	}
	assert.Empty(g.t, req.Header.Get("X-For-The-API"))
	claims, isSigned := g.verify(req.PostFormValue("assertion"))
	if !isSigned {
		text(http.StatusBadRequest, `{"error": "invalid_grant"}`)(w, req)
		return
	}
	assert.Equal(g.t, []string{"reader@example.invalid", readLogsScope, g.url + "/token"}, []string{claims.Iss, claims.Scope, claims.Aud})
	g.issued++
	send(w, object{"access_token": fmt.Sprint("hushhush-", g.issued), "token_type": "Bearer", "expires_in": g.lifetime})
}

// verify reads a JSON web token, and checks it against the current key.
func (g *google) verify(token string) (claims struct{ Iss, Scope, Aud string }, isSigned bool) {
	parts := strings.Split(token, ".")
	decode := func(part string) []byte {
		data, err := base64.RawURLEncoding.DecodeString(part)
		assert.NoError(g.t, err)
		return data
	}
	assert.NoError(g.t, json.Unmarshal(decode(parts[1]), &claims))
	digest := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
	return claims, rsa.VerifyPKCS1v15(&g.key.PublicKey, crypto.SHA256, digest[:], decode(parts[2])) == nil
}

func (g *google) change(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
}

// newKey revokes the key before it, and returns the new one's file.
func (g *google) newKey() []byte {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(g.t, err)
	g.change(func() { g.key = key })
	der, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(g.t, err)
	file, err := json.Marshal(object{
		"type": "service_account", "client_email": "reader@example.invalid", "token_uri": g.url + "/token",
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})),
	})
	require.NoError(g.t, err)
	return file
}

func TestGooglesTokenIsRenewedFromAServiceAccountsFile(t *testing.T) {
	g, path := &google{t: t, lifetime: 1}, filepath.Join(t.TempDir(), "key.json")
	server := httptest.NewServer(g)
	defer server.Close()
	g.url = server.URL
	require.NoError(t, os.WriteFile(path, g.newKey(), 0o600))

	config, err := loadConfig(fmt.Sprintf(
		"preset: gcp\nquery: x\nendpoint: %s/projects/arena\ncredentials_file: %q\nheaders: {X-For-The-API: only}\nschedule: 0 0 29 2 *", g.url, path))
	require.NoError(t, err)
	r, err := newReceiver(receivertest.NewNopSettings(metadata.Type), config, consumertest.NewNop())
	require.NoError(t, err)
	require.NoError(t, r.Start(t.Context(), newStorageHost()))
	defer func() { require.NoError(t, r.Shutdown(t.Context())) }()
	r.loop.Stop() // The test takes the loop's steps.
	poll := func() console.Poll {
		r.PollNow()
		r.step(t.Context())
		polls := r.Poller().Polls
		return polls[len(polls)-1]
	}

	// A token about to expire is replaced, and one that lasts is kept.
	require.Empty(t, poll().Error)
	g.change(func() { g.lifetime = 3600 })
	require.Empty(t, poll().Error)
	require.Empty(t, poll().Error)
	g.change(func() { assert.Equal(t, 2, g.issued) })

	// The key is revoked with its token, and later the file gets the new one.
	rotated := g.newKey()
	g.change(func() { g.issued++ })
	assert.Equal(t, "[redacted] has expired", poll().Answer)
	refused := poll()
	assert.Equal(t, "unauthorized", refused.Class)
	assert.Contains(t, refused.Error+refused.Answer, `get a token for credentials_file: the API answered 400 Bad Request{"error": "invalid_grant"}`)
	require.NoError(t, os.WriteFile(path, rotated, 0o600))
	assert.Empty(t, poll().Error)
}

func TestAWrongCredentialsFileIsRefusedWithoutBeingQuoted(t *testing.T) {
	const account = `{"type": "service_account", "client_email": "a@example.invalid", "private_key": "hush"`
	for _, c := range []struct{ file, keys, want string }{
		{"", "", "no such file"},
		{"hush", "", "is not the JSON key of a service account"},
		{`{"type": "authorized_user", "refresh_token": "hush"}`, "", "is not the JSON key of a service account"},
		{account + "}", "", "token_uri is required"},
		{account + "}", "headers: {authorization: Bearer hush}", "set only one"},
		{account + "}", "auth: {authenticator: bearertokenauth}", "set only one"},
	} {
		path := filepath.Join(t.TempDir(), "key.json")
		if c.file != "" {
			require.NoError(t, os.WriteFile(path, []byte(c.file), 0o600))
		}
		_, err := loadConfig(fmt.Sprintf("%spreset: gcp\nquery: x\nproject: arena\ncredentials_file: %q\n%s", endpoint, path, c.keys))
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), "hush")
	}
}

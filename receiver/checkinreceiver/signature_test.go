package checkinreceiver

import (
	"errors"
	"net/http"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/jobwatch/jobwatch/internal/durable/runner"
	"github.com/jobwatch/jobwatch/internal/plumbing/signing"
	"github.com/jobwatch/jobwatch/internal/testutil/storetest"
)

const (
	secret        = "whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
	nextSecret    = "whsec_BBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBB"
	foreignSecret = "whsec_CCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCC"

	signingConfig = "{ping_key: " + key + ", signing: {secrets: [" + secret + ", " + nextSecret + "]}, jobs: [{name: backup, require_signature: true}]}"
	jsonPath      = pingPath + "/checkin"
	goodRun       = `{"job": "backup", "status": "success"}`
)

func sign(t *testing.T, secret, id string, at time.Time, body string) http.Header {
	signer, err := signing.ParseSecret(secret)
	require.NoError(t, err)
	signature, err := signer.Sign(id, at, []byte(body))
	require.NoError(t, err)
	return http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {strconv.FormatInt(at.Unix(), 10)}, "Webhook-Signature": {signature}}
}

func (h *harness) postGoodRun(header http.Header) string {
	return h.send(http.MethodPost, jsonPath, goodRun, header)
}

func TestEverySecretIsAcceptedAndTheQueryIsNot(t *testing.T) {
	h := start(t, storetest.NewHost(), signingConfig)
	assert.Equal(t, "200 OK", h.postGoodRun(sign(t, secret, "a", time.Now(), goodRun)))
	assert.Equal(t, "200 OK", h.send(http.MethodPost, jsonPath+"?game=other", goodRun, sign(t, nextSecret, "b", time.Now(), goodRun)))
	assert.Empty(t, h.last().Game)
}

func TestAJobThatRequiresSignaturesTakesNothingElse(t *testing.T) {
	h, now := start(t, storetest.NewHost(), signingConfig), time.Now()
	valid, nameless := sign(t, secret, "a", now, goodRun), `{"status": "success"}`
	for name, c := range map[string]struct {
		path, body string
		header     http.Header
		want       string
	}{
		"a ping":                    {pingPath, "", nil, "401 this job requires"},
		"a ping in another game":    {pingPath + "?game=other", "", nil, "401 this job requires"},
		"a ping with a signed body": {pingPath + "/fail", goodRun, valid, "401 this job requires"},
		"unsigned JSON":             {jsonPath, goodRun, nil, "401 this job requires"},
		"another secret":            {jsonPath, goodRun, sign(t, foreignSecret, "a", now, goodRun), "401 the signature matches none"},
		"a changed body":            {jsonPath, goodRun + " ", valid, "401 the signature matches none"},
		"too old":                   {jsonPath, goodRun, sign(t, secret, "a", now.Add(-6*time.Minute), goodRun), "401 webhook-timestamp"},
		"too new":                   {jsonPath, goodRun, sign(t, secret, "a", now.Add(time.Hour), goodRun), "401 webhook-timestamp"},
		"no id":                     {jsonPath, goodRun, sign(t, secret, "", now, goodRun), "401 a signature needs"},
		"sent on to another job":    {pingPath + "-2/checkin", goodRun, valid, "400 job is not the one"},
		"signed for no job":         {jsonPath, nameless, sign(t, secret, "a", now, nameless), "400 job is required"},
	} {
		assert.Contains(t, h.send(http.MethodPost, c.path, c.body, c.header), c.want, name)
	}
	assert.Empty(t, h.checkIns())
	assert.Equal(t, "200 OK", h.post("/ping/"+key+"/another-job", ""))

	h = start(t, storetest.NewHost(), "signing: {required: true, secrets: ["+secret+"]}")
	assert.Contains(t, h.post("/ping/"+key+"/another-job", ""), "401")
}

func TestJobsMaySignBeforeTheReceiverHasSecrets(t *testing.T) {
	assert.Equal(t, "200 OK", startPlain(t).postGoodRun(sign(t, secret, "a", time.Now(), goodRun)))
}

func TestAReplayIsRefusedAfterACrashToo(t *testing.T) {
	host, header := storetest.NewHost(), sign(t, secret, "a", time.Now(), goodRun)
	h := start(t, host, signingConfig)
	assert.Equal(t, "200 OK", h.postGoodRun(header))
	assert.Contains(t, h.postGoodRun(header), "409")
	assert.Len(t, h.checkIns(), 1)

	h = start(t, host.Crash(), signingConfig)
	assert.Contains(t, h.postGoodRun(header), "409")
	assert.Empty(t, h.checkIns())
}

func TestAReplayIsRefusedAtTheJobsOtherURLToo(t *testing.T) {
	h := start(t, storetest.NewHost(), "{ping_key: "+key+", signing: {secrets: ["+secret+"]}, jobs: [{name: backup, game: arena-eu, uuid: "+jobUUID+"}]}")
	header := sign(t, secret, "a", time.Now(), goodRun)
	assert.Equal(t, "200 OK", h.postGoodRun(header))
	assert.Contains(t, h.send(http.MethodPost, "/"+jobUUID+"/checkin", goodRun, header), "409")

	otherJob := `{"job": "payout", "status": "failure"}`
	assert.Equal(t, "200 OK", h.send(http.MethodPost, "/"+key+"/payout/checkin", otherJob, sign(t, secret, "a", time.Now(), otherJob)))
}

func TestAnotherJobCannotTakeTheIDOfASignedCheckIn(t *testing.T) {
	h, failure := start(t, storetest.NewHost(), signingConfig), `{"job": "saves/eu", "status": "failure"}`
	require.Equal(t, "200 OK", h.send(http.MethodPost, "/"+key+"/saves", "", http.Header{"Webhook-Id": {"eu/a"}}))
	taken := h.last().ID
	require.Equal(t, "200 OK", h.send(http.MethodPost, "/"+key+"/saves%2Feu/checkin", failure, sign(t, secret, "a", time.Now(), failure)))
	assert.NotEqual(t, taken, h.last().ID)
}

func TestARetryAfter503IsNoReplay(t *testing.T) {
	host, header := storetest.NewHost(), sign(t, secret, "a", time.Now(), goodRun)
	h := start(t, host, signingConfig)
	h.failing.Store(true)
	assert.Contains(t, h.postGoodRun(header), "503")

	h.failing.Store(false)
	host.Fail(errors.New("the disk is full"))
	assert.Contains(t, h.postGoodRun(header), "503")
	restarted := start(t, host.Crash(), signingConfig)
	host.Fail(nil)

	assert.Equal(t, "200 OK", restarted.postGoodRun(header))
	assert.Equal(t, h.last().ID, restarted.last().ID, "the pipeline can tell that it is a repeat")
}

func TestAnIDIsHeldWhileInFlightAndForAsLongAsItsSignatureVerifies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard := newReplayGuard(runner.Component{Kind: component.KindReceiver, Telemetry: componenttest.NewNopTelemetrySettings()})
		require.NoError(t, guard.start(t.Context(), storetest.NewHost()))
		defer func() { assert.NoError(t, guard.runner.Shutdown(t.Context())) }()
		once := func() error {
			return guard.once(t.Context(), "id", func() error {
				assert.Equal(t, errInFlight, guard.once(t.Context(), "id", func() error { return nil }))
				return nil
			})
		}
		time.Sleep(signatureLife - time.Second) // The shortest stay begins just before a rotation.
		require.NoError(t, once())
		time.Sleep(signatureLife)
		require.Equal(t, errReplay, once())
		time.Sleep(time.Minute)
		require.NoError(t, once())
	})
}

func TestSigningNeedsStorage(t *testing.T) {
	r, err := newReceiver(receivertest.NewNopSettings(NewFactory().Type()), loadConfig(t, signingConfig), consumertest.NewNop())
	require.NoError(t, err)
	require.ErrorContains(t, r.Start(t.Context(), componenttest.NewNopHost()), "file_storage")
	require.NoError(t, r.Shutdown(t.Context()))
}

package webhookexporter

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"go.opentelemetry.io/collector/config/configopaque"

	"github.com/jobwatch/jobwatch/internal/plumbing/signing"
)

// signer adds Standard Webhooks signatures, one for each secret.
type signer []*standardwebhooks.Webhook

func newSigner(secrets []configopaque.String) (s signer, err error) {
	for i, secret := range secrets {
		webhook, err := signing.ParseSecret(string(secret))
		if err != nil {
			return nil, fmt.Errorf("signing_secrets[%d]: %w", i, err)
		}
		s = append(s, webhook)
	}
	return s, nil
}

// messageID takes the dots out of a key, since they separate the parts that are signed.
var messageID = strings.NewReplacer(".", "%2E", "%", "%25")

func (s signer) sign(header http.Header, key string, body []byte, now time.Time) (err error) {
	if len(s) == 0 {
		return nil
	}
	id, signatures := messageID.Replace(key), make([]string, len(s))
	for i, webhook := range s {
		if signatures[i], err = webhook.Sign(id, now, body); err != nil {
			return err
		}
	}
	header.Set(standardwebhooks.HeaderWebhookID, id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	return nil
}

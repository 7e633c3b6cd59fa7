// Package signing reads the secrets with which webhooks and check-ins are signed.
package signing

import (
	"encoding/base64"
	"errors"
	"strings"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// minSecret is the fewest bytes that Standard Webhooks allows a secret.
const minSecret = 24

// ParseSecret reads a Standard Webhooks secret. Its error does not show the secret.
func ParseSecret(secret string) (*standardwebhooks.Webhook, error) {
	key, err := base64.StdEncoding.DecodeString(EncodedKey(secret))
	if err != nil || len(key) < minSecret {
		return nil, errors.New("a signing secret must be whsec_ and the base64 of at least 24 bytes: echo whsec_$(openssl rand -base64 32)")
	}
	return standardwebhooks.NewWebhookRaw(key)
}

// EncodedKey returns the part of a secret that every spelling of it has.
func EncodedKey(secret string) string { return strings.TrimPrefix(strings.TrimSpace(secret), "whsec_") }

package checkinreceiver

import (
	"errors"
	"net/http"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/jobwatch/jobwatch/internal/model/job"
	"github.com/jobwatch/jobwatch/internal/plumbing/signing"
)

var (
	errUnsigned  = refusal{http.StatusUnauthorized, "this job requires a signed JSON check-in"}
	errSignature = refusal{http.StatusUnauthorized, "the signature matches none of the receiver's secrets"}
	errStale     = refusal{http.StatusUnauthorized, "webhook-timestamp is more than 5 minutes from the receiver's clock"}
	errHeaders   = refusal{http.StatusUnauthorized, "a signature needs webhook-id, and webhook-timestamp in Unix seconds"}
)

// signatures knows the secrets, and which jobs must use one.
type signatures struct {
	secrets      []*standardwebhooks.Webhook
	allJobs      bool
	requiredJobs map[string]bool
}

func newSignatures(config *Config) (*signatures, error) {
	s := &signatures{allJobs: config.Signing.Required, requiredJobs: map[string]bool{}}
	for _, text := range config.Signing.Secrets {
		secret, err := signing.ParseSecret(string(text))
		if err != nil {
			return nil, err
		}
		s.secrets = append(s.secrets, secret)
	}
	for _, listed := range config.Jobs {
		if listed.RequireSignature {
			s.requiredJobs[job.Fold(listed.Name)] = true
		}
	}
	return s, nil
}

func (s *signatures) requiredOf(name string) bool {
	return s.allJobs || s.requiredJobs[job.Fold(name)]
}

// verify reports whether the request is signed, and refuses one that is signed wrongly. Without
// secrets no request is signed, so that jobs may begin to sign before the receiver has their secret.
func (s *signatures) verify(body []byte, header http.Header) (signed bool, err error) {
	if len(s.secrets) == 0 || header.Get(standardwebhooks.HeaderWebhookSignature) == "" {
		return false, nil
	}
	for _, secret := range s.secrets {
		switch err := secret.Verify(body, header); {
		case err == nil:
			return true, nil
		case errors.Is(err, standardwebhooks.ErrMessageTooOld), errors.Is(err, standardwebhooks.ErrMessageTooNew):
			return false, errStale
		case !errors.Is(err, standardwebhooks.ErrNoMatchingSignature):
			return false, errHeaders
		}
	}
	return false, errSignature
}

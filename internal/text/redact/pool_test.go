package redact

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/config/configopaque"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

func TestRedactorsOfAPoolShareRulesAndSecrets(t *testing.T) {
	var pool Pool
	first, second := New(Config{Patterns: []string{`CARD-\d`}}), New(Config{Attributes: []string{"guild"}})
	derived := first.Knowing("sesame")
	first.Join(&pool)
	second.AddSecrets("s3cond-secret", "postgres")
	second.Join(&pool)
	checkMarked(t, derived, "«CARD-1» guild=«Owls» «s3cond-secret» «sesame» postgres")
	checkMarked(t, second, "«CARD-1» sesame")
}

func TestKnownValuesRewriteNoName(t *testing.T) {
	rec := record.New()
	rec.Log.Attributes().PutStr("db.user", "payout")
	r := Redactor{}.For(rec)
	for _, key := range []string{record.Job, record.Game, record.Service, record.ErrorType} {
		assert.Equal(t, "store-payout", r.Attribute(key, "store-payout"))
	}
	assert.Equal(t, "store-[redacted]", r.Attribute("detail", "store-payout"))
}

func TestTheSecretsOfAConfigurationAreNotItsOrdinaryWords(t *testing.T) {
	r := New(Config{})
	r.AddSecrets(SecretsOf(&struct {
		URL, DSN configopaque.String
		Keys     []configopaque.String
		Headers  configopaque.MapList
		Name     string
	}{
		URL: "https://chat.example.invalid/notifications/first1canary", DSN: "host=db1.internal password=second-canary",
		Keys: []configopaque.String{"third-canary"}, Name: "arena1eu2west",
		Headers: configopaque.MapList{{Name: "Authorization", Value: "Token fourth4canary"}, {Name: "X-Scope-OrgID", Value: "arena-europe"}},
	})...)
	checkMarked(t, r, "«first1canary» «second-canary» «third-canary» «fourth4canary»", "chat.example.invalid notifications db1.internal arena1eu2west arena-europe Token")
}

func TestAPseudonymStandsForOneValueUnderOneKey(t *testing.T) {
	var pool, other Pool
	r := pool.Redactor()
	assert.Empty(t, r.Pseudonym("user.id", "Al"))
	pool.SetPseudonymKey("one")
	other.SetPseudonymKey("two")
	al := r.Pseudonym("user.id", "Al")
	assert.Regexp(t, `^\[#[0-9a-f]{12}\]$`, al)
	assert.Equal(t, al, r.Pseudonym("user.id", al))
	assert.NotEqual(t, al, r.Pseudonym("user.id", "Bo"))
	assert.NotEqual(t, al, other.Redactor().Pseudonym("user.id", "Al"))
	assert.Equal(t, "backup", r.Pseudonym(record.Job, "backup"))
}

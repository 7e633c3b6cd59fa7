package alertconsoleextension

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnExternalURLIsAnAddressThatAnyoneMaySee(t *testing.T) {
	for address, want := range map[string]string{
		"jobwatch.example.invalid":                            "such as https://",
		"javascript:alert(1)":                                 "such as https://",
		"https://ops:s3cr3t@example.invalid":                  "no user, password",
		"https://example.invalid/?token=s3cr3t":               "no user, password",
		"https://example.invalid/#/incidents":                 "no user, password",
		"https://example.invalid/" + strings.Repeat("a", 200): "longer than 200",
	} {
		config := defaultConfig().(*Config)
		config.ExternalURL = address
		err := config.Validate()
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "s3cr3t")
	}
}

func TestTheConsoleAnswersToTheHostThatItsLinksName(t *testing.T) {
	config := defaultConfig().(*Config)
	config.ExternalURL = "https://Jobwatch.example.invalid:8443/prefix"
	require.NoError(t, config.Validate())
	assert.True(t, config.allowsHost("jobwatch.example.invalid"))
	assert.False(t, config.allowsHost("other.example.invalid"))
}

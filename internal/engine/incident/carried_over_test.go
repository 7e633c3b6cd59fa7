package incident

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/engine/counting"
	"github.com/jobwatch/jobwatch/internal/text/redact"
)

func TestAFaultContinuesThoughItsTextIsNowRedactedAndCutOtherwise(t *testing.T) {
	stack := "java.io.IOException: refused\n" + strings.Repeat("\tat arena.Room.tick(Room.java:41)\n", 200) + "Caused by: down"
	former := counting.Sample{Error: "mysql -psesame: dial tcp [ip]:3306: refused", Stack: redact.Cut(stack, redact.MaxText)}
	sample := counting.Sample{Error: "mysql -p[redacted]: dial tcp 10.2.0.14:3306: refused", Stack: redact.Excerpt(stack, redact.MaxText)}
	assert.True(t, continues(sample, former))
	sample.Stack = strings.ReplaceAll(sample.Stack, "Room", "Shop")
	assert.False(t, continues(sample, former))
}

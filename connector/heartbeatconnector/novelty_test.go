package heartbeatconnector

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/durable/pending"
	"github.com/jobwatch/jobwatch/internal/model/alert"
	"github.com/jobwatch/jobwatch/internal/model/checkin"
	"github.com/jobwatch/jobwatch/internal/testutil/harness"
)

func TestManyJobsThatMissAgainAreToldAtOnceAfterAFewReads(t *testing.T) {
	const count = 1200
	runFrom(t, "2027-01-01T00:00:00Z", "", func(t *testing.T, h *harness.Harness) {
		for _, want := range []alert.Novelty{alert.New, alert.Recurring} {
			var pings []pending.Message
			for i := range count {
				pings = append(pings, ping(checkin.Success, named("job-"+strconv.Itoa(i)), every(time.Minute)))
			}
			h.Send(pings...)
			h.Alerts()
			before := h.Host.Reads()
			time.Sleep(fileInterval - time.Second) // The filing of runs reads too, but holds up no alert.
			alerts := h.Alerts()
			require.Len(t, alerts, count)
			for _, a := range alerts {
				require.Equal(t, want, a.Novelty)
			}
			assert.Less(t, h.Host.Reads()-before, 10)
			time.Sleep(fileInterval + time.Second)
		}
	})
}

package rows

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

func TestARowOfMillionsOfValuesIsReadWithoutBuildingThem(t *testing.T) {
	const n = 600_000
	var members strings.Builder
	for i := range n / 2 {
		fmt.Fprintf(&members, `"k%d":1,`, i)
	}
	array := "[" + strings.Repeat("1,", n) + "%d]"
	embedded, _ := json.Marshal(`{"samples":` + array + `,"name":"settle"}`)
	for shape, bulk := range map[string]string{
		"an array":         `"samples":` + array + `,"worker":{"name":"settle"}`,
		"many arrays":      `"samples":[` + strings.Repeat("[[1],{}], ", n/4) + `%d],"worker":{"name":"settle"}`,
		"many members":     members.String() + `"last":%d,"worker.name":"settle"`,
		"beside its field": `"worker":{` + members.String() + `"last":%d,"name":"settle"}`,
		"inside a string":  `"worker":` + string(embedded),
	} {
		t.Run(shape, func(t *testing.T) {
			mapping := DefaultMapping()
			mapping.Fields.Job = "worker.name"
			decoder, err := NewDecoder(mapping, "")
			require.NoError(t, err)
			row := `{` + bulk + `,"occurredAt":"2026-10-18T12:00:00Z","message":"ledger write failed"}`
			reply := "[" + fmt.Sprintf(row, 1) + "," + fmt.Sprintf(row, 2) + "]"

			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			sums := map[uint64]bool{}
			_, err = decoder.Decode(strings.NewReader(reply), func(row *Row) error {
				log := plog.NewLogRecord()
				row.CopyTo(log, time.Now())
				job, _ := log.Attributes().Get(record.Job)
				assert.Equal(t, "settle: ledger write failed", job.AsString()+": "+log.Body().Str())
				sums[row.Sum] = true
				return row.TimeErr
			})
			runtime.ReadMemStats(&after)
			require.NoError(t, err)
			assert.Len(t, sums, 2, "they differ only in their last value")
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(120<<20))
		})
	}
}

func TestALongRowThatIsNotJSONIsStillUnreadable(t *testing.T) {
	for _, end := range []string{`1 2]}`, `]`, `{"a" 1}]}x`, `,,]}`, `"`} {
		_, ok := names{}.thin([]byte(`{"a":[` + strings.Repeat("1,", 2*maxValues) + end))
		assert.False(t, ok, end)
	}
}

package schedule

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWords(t *testing.T) {
	for _, c := range [][3]string{
		{Debian, "0 3 * * 2", "at 03:00 on Tuesdays, Europe/Berlin"},
		{Debian, "@daily", "at 00:00 every day, Europe/Berlin"},
		{Debian, "* * * * *", "every minute"},
		{Debian, "*/5 * * * *", "every 5 minutes"},
		{Debian, "*/30 * * * *", "every 30 minutes, Europe/Berlin"},
		{Debian, "@hourly", "every hour, Europe/Berlin"},
		{Debian, "5,35 * * * *", "every hour at :05 and :35, Europe/Berlin"},
		{Debian, "15 */2 * * *", "every 2 hours at :15, Europe/Berlin"},
		{Debian, "*/10 9-17 * * 1-5", "every 10 minutes from 09:00 to 17:50 on Mondays to Fridays, Europe/Berlin"},
		{Debian, "30 9-17 * * 6,7", "every hour from 09:30 to 17:30 on Saturdays and Sundays, Europe/Berlin"},
		{Debian, "0 6,18 1,12,22 * *", "at 06:00 and 18:00 on the 1st, 12th and 22nd of each month, Europe/Berlin"},
		{Debian, "0 0 * 6-8 0", "at 00:00 on Sundays in June to August, Europe/Berlin"},
		{Debian, "0 0 1-31 * 1", "at 00:00 every day, Europe/Berlin"},
		{Debian, "*/7 * * * *", "*/7 * * * *, Europe/Berlin"},
		{Debian, "*/10 1,5 * * *", "*/10 1,5 * * *, Europe/Berlin"},
		{Debian, "30 4 1,15 * 5", "30 4 1,15 * 5, Europe/Berlin"},
		{Debian, "0 0 L * *", "0 0 L * *, Europe/Berlin"},
		{NodeCron, "*/30 * * * * *", "every 30 seconds"},
		{NodeCron, "10 0 3 * * *", "at 03:00:10 every day, Europe/Berlin"},
		{NodeCron, "10 * * * * *", "10 * * * * *, Europe/Berlin"},
		{Systemd, "quarterly UTC", "at 00:00 on the 1st of January, April, July and October, UTC"},
		{Systemd, "Sun 03:00; *:0/15", "at 03:00 on Sundays, Europe/Berlin; every 15 minutes"},
		{Systemd, "2030-*-1 Asia/Tokyo", "2030-*-1, Asia/Tokyo"},
		{Kubernetes, "CRON_TZ=Asia/Tokyo 0 3 ? * TUE", "at 03:00 on Tuesdays, Asia/Tokyo"},
		{Kubernetes, "@every 1h30m", "every 90 minutes"},
	} {
		cron, err := Parse(c[1], c[0], "Europe/Berlin")
		require.NoError(t, err)
		assert.Equal(t, c[2], cron.Words())
	}
}

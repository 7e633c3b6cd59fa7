package logtailreceiver

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
)

var seeds = flag.Int("seeds", 60, "how many seeds the property test tries")

// A server writes one log, and has it rotated.
type server struct {
	name      string
	rotations int
}

// rotate shifts the older files along, as logrotate does, and leaves the first number free.
func (s *server) rotate(h *harness) (first string) {
	for n := s.rotations; n > 0; n-- {
		h.rename(fmt.Sprintf("%s.%d", s.name, n), fmt.Sprintf("%s.%d", s.name, n+1))
	}
	s.rotations++
	return s.name + ".1"
}

func TestEachErrorCountsOnceThroughWritesRotationsAndKills(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			inBubble(t, []string{logs, logsAndOlds}[seed%2], func(h *harness) {
				written := play(h, rand.New(rand.NewPCG(uint64(seed), 0)))
				if h.receiver == nil {
					h.start()
				}
				h.refuse(nil)
				h.host.Fail(nil)
				h.settle()
				var got []string
				for _, message := range h.errors() {
					firstLine, _, _ := strings.Cut(message, "\n")
					got = append(got, firstLine)
				}
				require.ElementsMatch(h.t, written, got)
			})
		})
	}
}

// play takes random steps, and returns the errors that were written.
func play(h *harness, random *rand.Rand) (written []string) {
	servers := []*server{{name: "arena.log"}, {name: "lobby.log"}}
	for _, s := range servers {
		h.append(s.name, "")
	}
	h.start()
	for step := range 80 {
		s := servers[random.IntN(len(servers))]
		switch action := random.IntN(20); {
		case action < 7:
			message := fmt.Sprintf("failure %d", step)
			written = append(written, message)
			text := strings.Repeat("INFO tick\n", random.IntN(200)) + "ERROR " + message + "\n" +
				strings.Repeat("\tat Room.tick(Room.java:1)\n", random.IntN(3))
			cut := random.IntN(len(text))
			h.t.Logf("%d: write %d bytes to %s", step, len(text), s.name)
			h.append(s.name, text[:cut])
			h.pass(time.Duration(random.IntN(1000)) * time.Millisecond)
			h.append(s.name, text[cut:])
		case action < 9:
			h.t.Logf("%d: rename %s", step, s.name)
			h.rename(s.name, s.rotate(h))
			h.write(s.name, "", os.O_EXCL)
		case action < 11:
			h.t.Logf("%d: copytruncate %s", step, s.name)
			h.copy(s.name, s.rotate(h))
			h.pass(time.Duration(random.IntN(1000)) * time.Millisecond)
			h.overwrite(s.name, "")
		case action < 15:
			h.pass(time.Duration(random.IntN(5000)) * time.Millisecond)
		case h.receiver == nil:
			h.t.Logf("%d: start", step)
			h.start()
		default:
			h.t.Logf("%d: disturbance %d", step, action)
			disturbances[action-15](h)
		}
	}
	return written
}

var disturbances = []func(*harness){
	(*harness).kill,
	func(h *harness) { h.refuse(errRefused) },
	func(h *harness) { h.refuse(nil) },
	func(h *harness) {
		h.refuse(nil)
		h.host.Fail(nil)
		h.stop()
	},
	// A later kill then comes between the accepting of a batch and the storing of its offset.
	func(h *harness) {
		host := h.host
		h.answerWith(func(plog.Logs) error {
			host.Fail(errRefused)
			return nil
		})
	},
}

// Here the receiver runs in real time, so that its scans fall in the middle of rotations.
func TestEachErrorCountsOnceThroughRotationsThatRaceWithScans(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits in real time")
	}
	for i := range 4 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			h, s := newHarness(t, []string{logs, logsAndOlds}[i%2]), &server{name: "arena.log"}
			rotate := []func(from, to string){h.rename, h.copyTruncate}[i/2]
			h.notified = true
			h.append(s.name, "")
			h.start()
			random := rand.New(rand.NewPCG(uint64(i), 0))
			var written, got []string
			for range 100 {
				for range 1 + random.IntN(3) {
					message := fmt.Sprintf("failure %d", len(written))
					written = append(written, message)
					h.append(s.name, "ERROR "+message+"\n"+strings.Repeat("INFO tick\n", random.IntN(100)))
					time.Sleep(time.Duration(random.IntN(20)) * time.Millisecond)
				}
				rotate(s.name, s.rotate(h))
			}
			assert.Eventually(t, func() bool {
				got = append(got, h.errors()...)
				return len(got) >= len(written)
			}, 30*time.Second, 10*time.Millisecond)
			h.stop()
			require.ElementsMatch(t, written, append(got, h.errors()...))
		})
	}
}

package outbox

import (
	"fmt"
	"slices"

	"github.com/jobwatch/jobwatch/internal/model/hold"
)

// holdRepeat holds an alert that repeats a version which the destination has heard. While that
// version is pending the repeat waits behind it, and goes if it fails or is silenced.
func holdRepeat(r review) hold.Hold {
	repeats := r.alert.Repeats
	if repeats == 0 || !r.row.tells() || r.settings.EveryVersion || !r.hasHeard(repeats) {
		return hold.Hold{}
	}
	return folded(fmt.Sprintf("version %d has told the same cause", repeats))
}

// hasHeard goes by the last firing that the destination took, up to that version.
func (r review) hasHeard(version int64) bool {
	earlier := r.stream.before(r.row)
	for i, former := range slices.Backward(earlier.versions) {
		if former <= version && earlier.at(i).tells() {
			return reached(earlier.slice(i, earlier.len()))
		}
	}
	return r.episode != nil && (r.episode.Heard || r.episode.Digest != "") // Any rows have expired.
}

// reached reports whether the first of an incident's rows was delivered, or stood for by another message.
func reached(rows stream) bool {
	for r := range rows.all() {
		if !r.gaveWay() {
			return r.State == Delivered || r.State == Folded
		}
	}
	return false
}

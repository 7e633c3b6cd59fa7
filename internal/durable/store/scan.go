package store

import "runtime"

// itemsPerTurn is how many items a scan reads before it lets others have the state.
const itemsPerTurn = 128

// Scan is [Store.View] for a read of many items, which calls giveWay after each. That now and then
// lets updates in, so an item that was read before it may have changed or gone. A table may be
// iterated across it.
func (s *Store) Scan(read func(giveWay func())) {
	items := 0
	s.View(func() {
		read(func() {
			items++
			if items%itemsPerTurn == 0 {
				s.mu.Unlock()
				runtime.Gosched()
				s.mu.Lock()
			}
		})
	})
}

package alertconsoleextension

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/jobwatch/jobwatch/internal/console"
)

// sources has the attached components. They are called without its lock.
type sources struct {
	mu       sync.Mutex
	attached []*any
}

func (s *sources) add(source any) (remove func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attached = append(s.attached, &source)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.attached = slices.DeleteFunc(s.attached, func(other *any) bool { return other == &source })
	}
}

// sourcesOf returns the sources that implement T.
func sourcesOf[T any](s *sources) (found []T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, source := range s.attached {
		if typed, ok := (*source).(T); ok {
			found = append(found, typed)
		}
	}
	return found
}

// outbox is an outbox under its destination's name.
type outbox struct {
	console.Outbox
	name string
}

// outboxes returns them by name.
func (s *sources) outboxes() (found []outbox) {
	for _, source := range sourcesOf[console.Outbox](s) {
		found = append(found, outbox{source, source.Destination().Name})
	}
	slices.SortFunc(found, func(a, b outbox) int { return cmp.Compare(a.name, b.name) })
	return found
}

// outboxesFor returns the outbox of one destination or, with no name, all.
func (s *sources) outboxesFor(name string) ([]outbox, error) {
	all := s.outboxes()
	if name == "" {
		return all, nil
	}
	for _, box := range all {
		if box.name == name {
			return []outbox{box}, nil
		}
	}
	return nil, refusal(http.StatusNotFound, "no destination is named %q; there are: %s", name, strings.Join(namesOf(all), ", "))
}

func namesOf(outboxes []outbox) (names []string) {
	for _, box := range outboxes {
		names = append(names, box.name)
	}
	return names
}

func (s *sources) groups(query console.Query) console.List[console.Group] {
	var lists []console.List[console.Group]
	for _, source := range sourcesOf[console.GroupSource](s) {
		lists = append(lists, source.Groups(query))
	}
	return merge(lists, query.Limit, func(a, b console.Group) int { return b.LatestSeen.Compare(a.LatestSeen) })
}

func (s *sources) jobs(query console.Query) console.List[console.Job] {
	var lists []console.List[console.Job]
	for _, source := range sourcesOf[console.JobSource](s) {
		lists = append(lists, source.Jobs(query))
	}
	return merge(lists, query.Limit, console.CompareJobs)
}

// A lister has the deliveries of one destination or, under the name "", those of none.
type lister struct {
	name string
	list func(context.Context, console.Query) (console.List[console.Delivery], error)
}

func listersOf(outboxes []outbox) (listers []lister) {
	for _, box := range outboxes {
		listers = append(listers, lister{box.name, box.Deliveries})
	}
	return listers
}

// deliveryPage first finds in outline how many of each outbox's deliveries come before the page, so
// that only those on it are read from storage.
func deliveryPage(ctx context.Context, listers []lister, l listing) (console.List[console.Delivery], error) {
	query, skips := l.Query, map[string]int{}
	if l.offset > 0 {
		query.Limit, query.Outline = l.offset, true
		before, err := deliveries(ctx, listers, query, nil)
		if err != nil {
			return before, err
		}
		for _, delivery := range before.Items {
			skips[delivery.Destination]++
		}
	}
	query.Limit, query.Outline = l.Limit-l.offset, false
	return deliveries(ctx, listers, query, skips)
}

// deliveries lists what follows the skipped deliveries of each destination.
func deliveries(ctx context.Context, listers []lister, query console.Query, skips map[string]int) (console.List[console.Delivery], error) {
	var lists []console.List[console.Delivery]
	for _, box := range listers {
		own := query
		own.Text = withoutWordsOf(box.name, query.Text)
		own.Skip, own.Limit = skips[box.name], skips[box.name]+query.Limit
		list, err := box.list(ctx, own)
		if err != nil {
			return list, err
		}
		lists = append(lists, list)
	}
	return merge(lists, query.Limit, newestFirst), nil
}

// merge returns the first items of several ordered lists. It never reorders the items of one list,
// so that a longer result begins with a shorter one, and pages neither overlap nor skip.
func merge[T any](lists []console.List[T], limit int, compare func(a, b T) int) console.List[T] {
	var merged console.List[T]
	items := 0
	for _, list := range lists {
		merged.Total, items = merged.Total+list.Total, items+len(list.Items)
	}
	for _, list := range lists {
		if len(list.Items) == items && items > 0 { // The others are empty, as they mostly are.
			merged.Items = list.Items[:min(items, limit)]
			return merged
		}
	}
	merged.Items = make([]T, 0, min(items, limit))
	for len(merged.Items) < limit {
		var first *console.List[T]
		for i := range lists {
			if list := &lists[i]; len(list.Items) > 0 && (first == nil || compare(list.Items[0], first.Items[0]) < 0) {
				first = list
			}
		}
		if first == nil {
			break
		}
		merged.Items, first.Items = append(merged.Items, first.Items[0]), first.Items[1:]
	}
	return merged
}

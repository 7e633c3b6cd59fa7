package outbox

import (
	"maps"
	"slices"
)

// Recipients is for a destination that answers for each of its recipients, as a mail server does. It
// has those who need no further attempt: true for one who has the message, and false for one who was
// refused for good.
type Recipients map[string]bool

// AnyReached reports whether someone has the message.
func (r Recipients) AnyReached() bool { return len(r.Refused()) < len(r) }

// Refused lists, in order, those who were refused for good.
func (r Recipients) Refused() []string { return slices.Sorted(maps.Keys(r.only(false))) }

// only returns those who were reached, or those who were not. It is a copy, since a request in
// flight may be reading the original.
func (r Recipients) only(reached bool) Recipients {
	kept := maps.Clone(r)
	maps.DeleteFunc(kept, func(_ string, value bool) bool { return value != reached })
	return kept
}

// noteRecipients keeps who has the message until all have it who can. A replay after that is for everyone.
func (r *row) noteRecipients(recipients Recipients, delivered bool) {
	r.Recipients = recipients
	if delivered {
		r.Recipients = recipients.only(false)
	}
}

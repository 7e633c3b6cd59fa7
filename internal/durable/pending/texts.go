package pending

import (
	"slices"

	"github.com/jobwatch/jobwatch/internal/durable/annex"
)

// longBacklog is how many messages may wait whole. Those behind them have their texts on disk.
const longBacklog = 1000

// A Wordy message can leave its long text in an annex while it waits.
type Wordy[M any] interface {
	// Shortened returns the message with its text in the annex, and Whole reverses that.
	Shortened(*annex.Annex) M
	Whole(*annex.Annex) M
	// Texts returns what Shortened has put in the annex.
	Texts() []annex.Text
	// TextSize returns the length of the whole text.
	TextSize() int
}

// KeepTextsIn has a queue of [Wordy] messages keep those of a long backlog in an annex of its store.
func (q *Queue[M]) KeepTextsIn(texts *annex.Annex) { q.texts = texts }

func wordy[M any](message M) Wordy[M] { return any(message).(Wordy[M]) }

func (q *Queue[M]) shortened(message M) M {
	if q.texts == nil || q.Len() < longBacklog {
		return message
	}
	return wordy(message).Shortened(q.texts)
}

func (q *Queue[M]) textSize(message M) int {
	if q.texts == nil {
		return 0
	}
	return wordy(message).TextSize()
}

func (q *Queue[M]) whole(messages []M) (whole []M) {
	if q.texts == nil {
		return messages
	}
	for message := range annex.ReadAhead(q.texts, slices.Values(messages), func(m M) []annex.Text { return wordy(m).Texts() }) {
		whole = append(whole, wordy(message).Whole(q.texts))
	}
	return whole
}

// remove deletes a message and its texts.
func (q *Queue[M]) remove(key string) {
	if q.texts != nil {
		for _, text := range wordy(*q.Get(key)).Texts() {
			q.texts.Clear(&text)
		}
	}
	q.Delete(key)
}

package store

import (
	"context"
	"slices"
)

// An Archive is a [Part] whose bulk is in blobs, which it reads while an update is under way. That
// holds up every other update, so it must read seldom, and for many keys at once.
type Archive interface {
	// ReadWith gives it the function that returns each key's blob as last put, or nil. It must be
	// called with the state locked.
	ReadWith(read func(keys ...string) ([][]byte, error))
	// WriteBlobs adds its changes to the batch that is about to be written, ahead of the parts' own.
	WriteBlobs(*Blobs)
}

func archivesOf(layout Layout) (archives []Archive) {
	for _, part := range layout.Parts {
		if archive, ok := part.(Archive); ok {
			archives = append(archives, archive)
		}
	}
	return archives
}

// readLatest is [Store.ReadBlobs] with the state locked. It also sees the batch that is on its way to
// storage, or was refused.
func (s *Store) readLatest(keys ...string) ([][]byte, error) {
	// What is read may serve several callers' updates, so none of them can cancel it.
	values, err := readBlobs(context.Background(), s.client, keys)
	if err != nil {
		return nil, err
	}
	return overlay(keys, values, slices.Concat(s.refused, s.inFlight)), nil
}

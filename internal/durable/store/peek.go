package store

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// Peek loads some parts of a store that no component has open, and changes nothing in it. It does
// not migrate, so it suits parts that the owner has already opened with this build.
func Peek(ctx context.Context, host component.Host, owner Owner, parts map[string]Part) error {
	extension, err := findExtension(host, owner.Storage)
	if err != nil {
		return err
	}
	client, err := extension.GetClient(ctx, owner.Kind, owner.ID, "")
	if err != nil {
		return fmt.Errorf("open the store: %w", err)
	}
	return errors.Join(peek(ctx, client, parts), client.Close(ctx))
}

func peek(ctx context.Context, client storage.Client, parts map[string]Part) error {
	stored, err := readHead(ctx, client)
	if err != nil || stored == nil {
		return err
	}
	var odd unreadable
	_, _, err = stored.read(ctx, client, func(name string, data []byte) error {
		if part, wanted := parts[name]; wanted {
			odd.replay(name, part, data)
		}
		return nil
	})
	return errors.Join(err, odd.err())
}

package webhookexporter

import (
	"context"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/engine/outbox"
	"github.com/jobwatch/jobwatch/internal/engine/routing"
	"github.com/jobwatch/jobwatch/internal/model/alert"
)

var _ console.Outbox = (*destination)(nil)

func (d *destination) Destination() (status console.Destination) {
	d.exporter.runner.View(func() {
		status = d.outbox.Status(time.Now())
		status.Refused = d.refused
	})
	status.Name, status.Format = d.name, d.config.formatName()
	return status
}

func (d *destination) Deliveries(ctx context.Context, query console.Query) (console.List[console.Delivery], error) {
	var listing outbox.Listing
	if query.Outline {
		d.exporter.runner.View(func() { listing = d.outbox.List(query) })
		return listing.Outline(d.name), nil
	}
	// An update, so that the blobs of all that it lists have been written.
	if err := d.update(ctx, func(time.Time) { listing = d.outbox.List(query) }); err != nil {
		return console.List[console.Delivery]{}, err
	}
	blobs, err := d.exporter.runner.ReadBlobs(ctx, listing.Wanted...)
	if err != nil {
		return console.List[console.Delivery]{}, err
	}
	return listing.Complete(d.name, blobs), nil
}

func (d *destination) Replay(ctx context.Context, keys []string) (n int, err error) {
	defer d.loop.Wake()
	err = d.update(ctx, func(now time.Time) { n = d.outbox.Replay(keys, now) })
	return n, err
}

func (d *destination) Discard(ctx context.Context, keys []string) (n int, err error) {
	defer d.loop.Wake() // If storage refuses the write, the loop repeats it.
	err = d.update(ctx, func(time.Time) { n = d.outbox.Discard(keys) })
	return n, err
}

func (d *destination) Offer(ctx context.Context, a alert.Alert) error {
	return d.exporter.ConsumeLogs(ctx, routing.Batch(a))
}

func (d *destination) Test(ctx context.Context, a alert.Alert) error {
	return d.accept(ctx, outbox.Arrival{Alert: a.Redacted(d.exporter.redactor), Forced: true, OneOff: true})
}

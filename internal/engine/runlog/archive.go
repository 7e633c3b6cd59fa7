package runlog

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/console"
	"github.com/jobwatch/jobwatch/internal/durable/store"
)

const (
	runsPrefix = "runs/"
	daysPrefix = "days/"
	// These keep each use of storage short, since an alert may be waiting for it.
	jobsPerWrite = 64
	jobsPerRead  = 256
)

// Runner guards a log. A *runner.Runner is one.
type Runner interface {
	View(read func())
	Update(ctx context.Context, change func(now time.Time) error) error
	ReadBlobs(ctx context.Context, keys ...string) ([][]byte, error)
}

// Archive files a log's entries, and reads what is filed together with what is not. It reads and
// decodes without the lock.
type Archive struct {
	runner Runner
	log    *Log
}

// NewArchive returns the archive of a log that a runner guards.
func NewArchive(runner Runner, log *Log) Archive { return Archive{runner, log} }

// A list is the runs or the days of a job.
type list[L any] interface {
	runs | days
	with(*entry) L
	pruned(since Day) L
}

// A file is the content of a blob.
type file[L list[L]] struct {
	// Through is the position after its last entry, so that none is applied twice.
	Through uint64 `cbor:"1,keyasint"`
	List    L      `cbor:"2,keyasint"`
}

// openFile returns a blob's content after some entries, from a day on. A damaged blob begins anew.
func openFile[L list[L]](blob []byte, entries []rawEntry, since Day) (f file[L]) {
	if store.Unmarshal(blob, &f) != nil {
		f = file[L]{}
	}
	for _, raw := range entries {
		var e entry
		if raw.end <= f.Through || store.Unmarshal(raw.body, &e) != nil {
			continue
		}
		f.Through = raw.end
		if e.Forget {
			f.List = nil
		} else {
			f.List = f.List.with(&e)
		}
	}
	f.List = f.List.pruned(since)
	return f
}

// encode returns nil for an empty file.
func (f file[L]) encode() []byte {
	if len(f.List) == 0 {
		return nil
	}
	blob, _ := store.Marshal(f) // Numbers and strings always encode.
	return blob
}

func (a Archive) unfiled() (s segment) {
	a.runner.View(func() { s = a.log.unfiled })
	return s
}

// IsDue is [Log.IsDue].
func (a Archive) IsDue() (due bool) {
	a.runner.View(func() { due = a.log.IsDue() })
	return due
}

// File moves the log's oldest entries to their jobs' blobs. Calls must not overlap. The entries
// leave the log only once all the blobs are stored, so a kill or a reader in between finds them
// in both, and never in neither.
func (a Archive) File(ctx context.Context, now time.Time) error {
	s := a.unfiled()
	if len(s.data) == 0 {
		return nil
	}
	byJob, end := map[string][]rawEntry{}, s.start
	for job, e := range s.entries() {
		byJob[string(job)], end = append(byJob[string(job)], e), e.end
		if end-s.start >= dueSize {
			break
		}
	}
	for jobs := range slices.Chunk(slices.Sorted(maps.Keys(byJob)), jobsPerWrite) {
		if err := a.fileJobs(ctx, jobs, byJob, FirstKept(now)); err != nil {
			return err
		}
	}
	return a.runner.Update(ctx, func(time.Time) error {
		a.log.trim(end)
		return nil
	})
}

func (a Archive) fileJobs(ctx context.Context, jobs []string, byJob map[string][]rawEntry, since Day) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	keys := slices.Concat(blobKeys(runsPrefix, jobs), blobKeys(daysPrefix, jobs))
	blobs, err := a.runner.ReadBlobs(ctx, keys...)
	if err != nil {
		return err
	}
	runBlobs, dayBlobs := blobs[:len(jobs)], blobs[len(jobs):]
	for i, job := range jobs {
		runBlobs[i] = openFile[runs](runBlobs[i], byJob[job], since).encode()
		dayBlobs[i] = openFile[days](dayBlobs[i], byJob[job], since).encode()
	}
	return a.runner.Update(ctx, func(time.Time) error {
		for i, key := range keys {
			if blobs[i] == nil {
				a.log.Blobs.Delete(key)
			} else {
				a.log.Blobs.Put(key, blobs[i])
			}
		}
		return nil
	})
}

func blobKeys(prefix string, jobs []string) []string {
	keys := make([]string, len(jobs))
	for i, job := range jobs {
		keys[i] = prefix + job
	}
	return keys
}

// unfiledOf must be called before the jobs' blobs are read, or an entry could be filed in between, and be missed.
func (a Archive) unfiledOf(jobs ...string) map[string][]rawEntry {
	byJob := make(map[string][]rawEntry, len(jobs))
	for _, job := range jobs {
		byJob[job] = nil
	}
	for job, e := range a.unfiled().entries() {
		if earlier, wanted := byJob[string(job)]; wanted {
			byJob[string(job)] = append(earlier, e)
		}
	}
	return byJob
}

// History returns all that is kept of a job.
func (a Archive) History(ctx context.Context, job string, now time.Time) (h console.JobHistory, err error) {
	entries := a.unfiledOf(job)[job]
	blobs, err := a.runner.ReadBlobs(ctx, runsPrefix+job, daysPrefix+job)
	if err != nil {
		return h, fmt.Errorf("read the job's runs: %w", err)
	}
	for _, r := range openFile[runs](blobs[0], entries, FirstKept(now)).List {
		h.Runs = append(h.Runs, r.View())
	}
	tallies := openFile[days](blobs[1], entries, FirstKept(now)).List
	for _, t := range tallies {
		h.Days = append(h.Days, console.DayTotals{Date: t.Day.date(), Totals: t.view()})
	}
	h.Totals = tallies.sum()
	return h, nil
}

// Totals returns each job's totals from the day of a time on.
func (a Archive) Totals(ctx context.Context, jobs []string, from time.Time) (totals []console.Totals, err error) {
	byJob := a.unfiledOf(jobs...)
	for some := range slices.Chunk(jobs, jobsPerRead) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		blobs, err := a.runner.ReadBlobs(ctx, blobKeys(daysPrefix, some)...)
		if err != nil {
			return nil, fmt.Errorf("read the jobs' totals: %w", err)
		}
		for i, job := range some {
			totals = append(totals, openFile[days](blobs[i], byJob[job], DayOf(from)).List.sum())
		}
	}
	return totals, nil
}

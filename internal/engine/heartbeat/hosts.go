package heartbeat

import (
	"cmp"
	"slices"
	"time"

	"github.com/jobwatch/jobwatch/internal/plumbing/agenda"
)

const (
	maxFailedHosts = 32
	// severalHostsHint is the text of an overlap between hosts.
	severalHostsHint = "the runs are on different hosts; if each host is meant to run this job, give it `nodes: each`"
)

// A failedHost is a host whose last run was bad, of a job that is expected on only one. Its next run
// may be on any other, as with pods. But a run beside the bad one shows nothing about it.
type failedHost struct {
	Host uint64 `cbor:"1,keyasint"`
	// Bad counts its bad runs in a row, whatever other hosts did between them.
	Bad     int       `cbor:"2,keyasint"`
	EndedAt time.Time `cbor:"3,keyasint"`
	// NextSlot is from when a run belongs to a later slot.
	NextSlot time.Time `cbor:"4,keyasint,omitzero"`
}

// host returns a hash of the check-in's host, or 0.
func (in *arrival) host() uint64 { return hashOf(in.Host) }

// hostsDiffer reports whether two hosts are known to be different ones.
func hostsDiffer(a, b uint64) bool { return a != 0 && b != 0 && a != b }

// noteFailedHost notes a bad run, and returns how many its host has had in a row.
func (inst *instance) noteFailedHost(r run, now time.Time) int {
	if r.Host == 0 || inst.job.onEachNode() {
		return 0
	}
	s := inst.Standing
	failure := failedHost{Host: r.Host, Bad: 1, EndedAt: now, NextSlot: inst.job.nextSlotFrom(cmp.Or(r.Slot, r.Began))}
	if i := slices.IndexFunc(s.Hosts, func(h failedHost) bool { return h.Host == r.Host }); i >= 0 {
		failure.Bad += s.Hosts[i].Bad
	}
	inst.forgetFailedHost(r.Host)
	s.Hosts = append(s.Hosts[max(0, len(s.Hosts)+1-maxFailedHosts):], failure)
	return failure.Bad
}

func (inst *instance) forgetFailedHost(host uint64) {
	inst.Standing.Hosts = slices.DeleteFunc(inst.Standing.Hosts, func(h failedHost) bool { return h.Host == host })
}

// nextSlotFrom returns how early a run can begin and be of the slot after that of a run at this time.
func (j *job) nextSlotFrom(at time.Time) time.Time {
	next := j.slotAfter(at)
	switch {
	case next.IsZero():
		return next
	case !j.followsCalendar():
		return next.Add(-next.Sub(at) / 4)
	case j.meets(next, at):
		next = j.slotAfter(next)
	}
	return next.Add(-j.earliness(next))
}

// isBesideFailure reports whether a success overlapped another host's bad run or was of its slot, or
// whether that host is running again and so will soon speak for itself.
func (inst *instance) isBesideFailure(in *arrival, e ending) bool {
	began := agenda.Earliest(e.began, in.now.Add(-in.Duration))
	return slices.ContainsFunc(inst.Standing.Hosts, func(h failedHost) bool {
		isRunning := slices.ContainsFunc(inst.Open, func(r run) bool { return r.Host == h.Host })
		return hostsDiffer(h.Host, in.host()) && (isRunning || began.Before(h.EndedAt) || cmp.Or(in.ScheduledAt, began).Before(h.NextSlot))
	})
}

package lifecycle

import "slices"

// mayChangeNovelty reports whether the incident must be judged even if a hold keeps it. It is false
// for one that only goes on as it was told, whose review then builds no alert.
func (r *review) mayChangeNovelty() bool {
	inc := r.incident
	return !inc.WasTold() || r.facts.News != "" || inc.Verdict.Novelty == "" || inc.Verdict.AwaitsDeployment()
}

// judge brings the incident's novelty up to date with the alerts that describe it.
func (r *review) judge() {
	inc := r.incident
	// An incident that was open at an upgrade has been told without being judged.
	toldUnjudged := inc.Verdict.Novelty == "" && !inc.ToldAt.IsZero()
	for _, a := range r.described {
		a.IncidentKey = inc.Key
		r.judged = r.faults.Judge(&inc.Verdict, a, r.now) || r.judged
		if toldUnjudged {
			a.Severity, inc.Verdict.Risen = inc.ToldSeverity, false
			r.faults.Told(&inc.Verdict, a, r.now)
		}
	}
}

// rememberTold notes that the incident's faults have been told. That does not count while a silence
// keeps them from a destination such as the pager that takes only new ones.
func (r *review) rememberTold() {
	verdict := &r.incident.Verdict
	verdict.Risen = false
	if slices.ContainsFunc(r.described, r.console.Silences(r.now, r.now).CoverWhereNoveltyMatters) {
		return
	}
	for _, a := range r.described {
		r.faults.Told(verdict, a, r.now)
	}
}

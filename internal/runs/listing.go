package runs

import (
	"slices"

	"gsub/scheduler"
)

// element is a job, or with an index above 0 one element of an array job.
type element struct {
	id    string
	index int
}

// listing is one scheduler's answer about all jobs.
type listing struct {
	scheduler scheduler.Scheduler
	jobs      []scheduler.Job
	err       error

	whole, elements map[element]scheduler.Job
}

// liveliness orders the states of an array's elements, the one that speaks for all last.
func liveliness(s scheduler.State) int {
	return slices.Index([]scheduler.State{scheduler.Stuck, scheduler.Unknown, scheduler.Queued, scheduler.Running}, s)
}

// find returns the job that speaks for a run; it has no state if none is listed.
func (l *listing) find(r *Run) scheduler.Job {
	if l.whole == nil {
		l.whole = map[element]scheduler.Job{}
		for _, job := range l.jobs {
			if old, ok := l.whole[element{id: job.ID}]; !ok || liveliness(job.State) > liveliness(old.State) {
				l.whole[element{id: job.ID}] = job
			}
		}
	}
	best := l.whole[element{id: r.current()}]
	if r.sweep != nil && len(best.Tasks) > 0 {
		if l.elements == nil {
			l.elements = map[element]scheduler.Job{}
			for _, job := range l.jobs {
				for _, index := range job.Tasks {
					l.elements[element{job.ID, index}] = job
				}
			}
		}
		return l.elements[element{r.SchedulerID, r.index}]
	}
	for _, id := range r.jobs() {
		if job := l.whole[element{id: id}]; r.Tasks > 0 && liveliness(job.State) > liveliness(best.State) {
			best = job
		}
	}
	return best
}

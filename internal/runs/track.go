package runs

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"gsub/internal/files"
	"gsub/internal/proc"
	"gsub/scheduler"
)

// patience is how long a record or accounting may lag behind a job's end. NFS caches for a minute.
const patience = 70 * time.Second

// Tracker joins runs' records with what their schedulers say.
type Tracker struct {
	Scheduler func(name string) scheduler.Scheduler
	Now       func() time.Time
}

// Status returns the status of one run.
func (t Tracker) Status(ctx context.Context, r *Run) Status { return t.Statuses(ctx, []*Run{r})[0] }

// Report returns all that is known of one run.
func (t Tracker) Report(ctx context.Context, r *Run) Report {
	s := t.Status(ctx, r)
	if s.State == scheduler.Queued && s.Reason == "" { // Grid Engine's listing gives no reasons
		job, _ := t.Scheduler(r.Scheduler).Describe(ctx, r.current())
		s.Reason = job.Reason
	}
	report := r.Explain(s)
	if r.Tasks > 0 {
		report.Tasks = t.Tasks(ctx, r)
	}
	return report
}

// Statuses returns the status of each run, with one listing from each scheduler that has to be asked.
func (t Tracker) Statuses(ctx context.Context, runs []*Run) []Status {
	statuses := make([]Status, len(runs))
	open := map[string][]int{}
	for i, r := range runs {
		if statuses[i] = r.recorded(); !statuses[i].Final {
			open[r.Scheduler] = append(open[r.Scheduler], i)
		}
	}
	for name, indexes := range open {
		var ids []string
		for _, i := range indexes {
			ids = append(append(ids, runs[i].jobs()...), statuses[i].SchedulerID)
		}
		ids = slices.Compact(slices.Sorted(slices.Values(ids)))
		l := &listing{scheduler: t.Scheduler(name)}
		l.jobs, l.err = l.scheduler.Jobs(ctx, ids)
		for _, i := range indexes {
			statuses[i] = t.status(ctx, runs[i], statuses[i], l)
		}
	}
	for i, r := range runs {
		if statuses[i].Final && r.sweep == nil {
			_ = os.Remove(r.marker())
		}
	}
	return statuses
}

// status completes what a run's record says with a listing.
func (t Tracker) status(ctx context.Context, r *Run, recorded Status, l *listing) Status {
	if job := l.find(r); recorded.Final {
		return recorded
	} else if job.State == scheduler.Queued || job.State == scheduler.Running {
		if recorded.hold(job); r.sweep != nil && len(job.Tasks) == 0 && recorded.Started.IsZero() { // one process runs all tasks here
			recorded.State = scheduler.Queued
		}
		return recorded
	}
	return t.ask(ctx, r, l)
}

// LiveJobs returns the ids of those of a run's jobs that its scheduler still has.
func (t Tracker) LiveJobs(ctx context.Context, r *Run) []string {
	ids := r.jobs()
	if len(ids) == 1 {
		return ids
	}
	jobs, err := t.Scheduler(r.Scheduler).Jobs(ctx, ids)
	return slices.DeleteFunc(ids, func(id string) bool {
		return err == nil && !slices.ContainsFunc(jobs, func(j scheduler.Job) bool { return j.ID == id && !j.State.Ended() })
	})
}

// hold gives a status the state of a job that the scheduler still has.
func (s *Status) hold(job scheduler.Job) {
	s.Live, s.Expected, s.Outcome = true, job.Start, Outcome{State: job.State, Reason: job.Reason, Cause: string(job.Cause)}
}

// Adopt looks for a job whose submission gave no id, by the folder that it starts in, and saves the id.
func (r *Run) Adopt(ctx context.Context, s scheduler.Scheduler, jobs []scheduler.Job) error {
	r.SchedulerID = r.started().schedulerID
	for _, job := range slices.Backward(jobs) {
		if r.SchedulerID != "" {
			break
		} else if slices.ContainsFunc(r.Parts, func(p Part) bool { return p.SchedulerID == job.ID }) {
			continue
		}
		if job.Dir == "" {
			var err error
			if job, err = s.Describe(ctx, job.ID); err != nil && !errors.Is(err, scheduler.ErrNoJob) {
				return err
			}
		}
		if job.Dir == r.Dir {
			r.SchedulerID = job.ID
		}
	}
	if r.SchedulerID == "" {
		return nil
	}
	return r.Save()
}

func (t Tracker) ask(ctx context.Context, r *Run, l *listing) Status {
	err := l.err
	if r.SchedulerID == "" && err == nil && r.sweep == nil {
		err = r.Adopt(ctx, l.scheduler, slices.DeleteFunc(slices.Clone(l.jobs), func(j scheduler.Job) bool { return j.State.Ended() && proc.Alive(r.Submitter) }))
	}
	submitting := r.SchedulerID == "" && proc.Alive(r.Submitter) && r.Submitter != proc.Self()
	job := l.find(r)
	// Accounting is not asked about each task of a sweep.
	if err == nil && r.SchedulerID != "" && (job.State == "" && r.sweep == nil && r.Tasks == 0 || job.State == scheduler.Stuck && r.sweep == nil) {
		if job, err = l.scheduler.Describe(ctx, r.current()); errors.Is(err, scheduler.ErrNoJob) {
			err = nil
		}
	}

	status := r.recorded() // again, since the job may have ended meanwhile
	hasRecord := status.State != ""
	switch {
	case status.Final, err != nil && hasRecord:
	case err != nil:
		status.Live, status.Outcome = true, Outcome{State: scheduler.Unknown, Reason: "the scheduler did not answer: " + err.Error()}
	case submitting:
		status.Live, status.Outcome = true, Outcome{State: scheduler.Queued, Reason: "it is being submitted"}
	case job.State == scheduler.Stuck:
		status.Live, status.Outcome = true, Outcome{State: scheduler.Failed, Cause: string(job.Cause), Reason: cmp.Or(job.Reason, "the scheduler holds it in an error state") + "; `gsub cancel " + r.ID + "` removes it"}
	case job.State != "" && !job.State.Ended():
		status.hold(job)
	case r.Tasks > 0:
		return t.sum(ctx, r, status, l)
	case status.Started.IsZero() && !r.Intended() && t.failedParent(ctx, r) != "":
		status.Outcome = Outcome{State: scheduler.Failed, Cause: "parent", Reason: "run " + t.failedParent(ctx, r) + ", which it waited for, did not succeed"}
		return r.conclude(status)
	case job.State == "" && !hasRecord && !r.Intended():
		return t.vanished(r, status)
	default:
		status.Outcome = r.verdict(status, job)
		return r.conclude(status)
	}
	return status
}

// failedParent returns a run that r had to wait for and that has not succeeded, or "".
func (t Tracker) failedParent(ctx context.Context, r *Run) string {
	for _, id := range r.After {
		if parent, ok := Store(filepath.Dir(cmp.Or(r.sweep, r).Dir)).load(id); ok {
			// A parent that is live is being retried.
			if s := t.Status(ctx, parent); s.State != scheduler.Succeeded && (!s.Live || len(parent.Parts) > 1) {
				return id
			}
		}
	}
	return ""
}

// verdict joins the record, if any, with the scheduler's last word, if any.
func (r *Run) verdict(s Status, job scheduler.Job) Outcome {
	o := s.Outcome
	switch {
	case job.State == scheduler.Timeout:
		o.timedOut()
	case r.Intended() && job.State != scheduler.Succeeded:
		o.cancelled("you cancelled it")
	case job.State == scheduler.Cancelled: // or killed for a limit, which only the log tells
		o.State, o.Reason = scheduler.Cancelled, "it was cancelled through the scheduler"
	case o.State != "":
		o.Reason, o.Cause = cmp.Or(job.Reason, o.Reason), string(job.Cause)
	case job.State == scheduler.Succeeded && s.Started.IsZero():
		o = Outcome{State: scheduler.Unknown, Reason: "the scheduler reports success, but the script left no trace; does every node see " + r.Dir + "?"}
	case job.State == scheduler.Succeeded:
		o = Outcome{State: scheduler.Succeeded, ExitCode: &job.ExitCode}
	default:
		o = Outcome{State: scheduler.Failed, Cause: string(job.Cause), Reason: cmp.Or(job.Reason, exitReason(job.ExitCode))}
		if job.ExitCode != 0 {
			o.ExitCode = &job.ExitCode
		}
		if s.Started.IsZero() {
			o.Reason += "; nodes must see " + r.Dir + ", so check the work directory"
		}
	}
	return o
}

// vanished words a run of which nobody knows the end, and gives up on it after a while.
func (t Tracker) vanished(r *Run, s Status) Status {
	s.Outcome = Outcome{State: scheduler.Unknown, Reason: "it left no exit record and the scheduler no longer has it: it was killed, or its node was lost"}
	if r.SchedulerID == "" {
		s.Reason = "its submission was cut short, and the scheduler has no such job"
	} else if s.Started.IsZero() {
		s.Reason = "it left the queue without starting: it was deleted, or its node could not see " + r.Dir
	}
	if r.sweep == nil && t.patienceEnded(r) {
		return r.conclude(s)
	}
	s.Final = r.sweep != nil && files.Exists(r.sweep.Path("outcome.json"))
	return s
}

// patienceEnded reports whether a run has been gone for longer than records lag.
func (t Tracker) patienceEnded(r *Run) bool {
	info, err := os.Stat(r.Path("gone"))
	if err != nil {
		_ = os.WriteFile(r.Path("gone"), nil, 0o600)
	}
	return err == nil && t.Now().Sub(info.ModTime()) > patience || r.Scheduler == scheduler.Local
}

package runs

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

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
		job, _ := t.Scheduler(r.Scheduler).Describe(ctx, r.SchedulerID)
		s.Reason = job.Reason
	}
	return r.Explain(s)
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
			ids = append(ids, statuses[i].SchedulerID)
		}
		s := t.Scheduler(name)
		jobs, err := s.Jobs(ctx, ids)
		listed := map[string]scheduler.Job{}
		for _, job := range jobs {
			listed[job.ID] = job
		}
		for _, i := range indexes {
			if job := listed[runs[i].SchedulerID]; job.State == scheduler.Queued || job.State == scheduler.Running {
				statuses[i].hold(job)
			} else {
				statuses[i] = t.ask(ctx, s, runs[i], jobs, err)
			}
		}
	}
	for i, r := range runs {
		if statuses[i].Final {
			_ = os.Remove(r.marker())
		}
	}
	return statuses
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

func (t Tracker) ask(ctx context.Context, s scheduler.Scheduler, r *Run, jobs []scheduler.Job, err error) Status {
	if r.SchedulerID == "" && err == nil {
		err = r.Adopt(ctx, s, slices.DeleteFunc(slices.Clone(jobs), func(j scheduler.Job) bool { return j.State.Ended() && proc.Alive(r.Submitter) }))
	}
	submitting := r.SchedulerID == "" && proc.Alive(r.Submitter) && r.Submitter != proc.Self()
	var job scheduler.Job
	if i := slices.IndexFunc(jobs, func(j scheduler.Job) bool { return j.ID == r.SchedulerID }); i >= 0 {
		job = jobs[i]
	}
	if err == nil && r.SchedulerID != "" && (job.State == "" || job.State == scheduler.Stuck) {
		if job, err = s.Describe(ctx, r.SchedulerID); errors.Is(err, scheduler.ErrNoJob) {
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
		status.Live, status.Outcome = true, Outcome{State: scheduler.Failed, Cause: string(job.Cause), Reason: job.Reason + "; `gsub cancel " + r.ID + "` removes it"}
	case job.State != "" && !job.State.Ended():
		status.hold(job)
	case job.State == "" && !hasRecord && !r.Intended():
		return t.vanished(r, status)
	default:
		status.Outcome = r.verdict(status, job)
		return r.conclude(status)
	}
	return status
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
	info, err := os.Stat(r.Path("gone"))
	if err != nil {
		_ = os.WriteFile(r.Path("gone"), nil, 0o600)
	}
	if err == nil && t.Now().Sub(info.ModTime()) > patience || r.Scheduler == scheduler.Local {
		return r.conclude(s)
	}
	return s
}

package gridengine

import (
	"context"
	"encoding/xml"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gsub/internal/proc"
	"gsub/scheduler"
	"gsub/scheduler/internal/directive"
)

// Jobs implements scheduler.Scheduler.
func (s *Scheduler) Jobs(ctx context.Context, _ []string) ([]scheduler.Job, error) {
	// Both are given because a .sge_qstat file can change their defaults.
	out, err := query(ctx, s.run, "qstat", "-xml", "-s", "prs", "-u", proc.User())
	if err != nil {
		return nil, err
	}
	type row struct {
		ID    string `xml:"JB_job_number"`
		State string `xml:"state"`
		Tasks string `xml:"tasks"`
	}
	var reply struct {
		XMLName xml.Name `xml:"job_info"`
		Running []row    `xml:"queue_info>job_list"`
		Pending []row    `xml:"job_info>job_list"`
	}
	if err := xml.Unmarshal([]byte(out), &reply); err != nil {
		return nil, fmt.Errorf("qstat printed %.200q, which is not a list of jobs", out)
	}
	var jobs []scheduler.Job
	for _, r := range append(reply.Running, reply.Pending...) {
		job := scheduler.Job{ID: r.ID, State: scheduler.Running, Tasks: directive.Indexes(r.Tasks)}
		switch {
		case strings.Contains(r.State, "E"):
			job.State = scheduler.Stuck
		case strings.HasPrefix(r.State, "h") && strings.Contains(r.State, "q"):
			job.State, job.Reason = scheduler.Queued, "it is held, or waits for another job"
		case strings.Contains(r.State, "q"):
			job.State = scheduler.Queued
		}
		jobs = append(jobs, job)
	}
	return jobs, nil
}

var (
	errorReason = regexp.MustCompile(`(?m)^error reason\s+\d+:\s+(?:.*?\]: )?(?:error: )?(.*)`)
	label       = regexp.MustCompile(`(?:^|,)gsub=(\w+)`)
)

// Describe implements scheduler.Scheduler.
func (s *Scheduler) Describe(ctx context.Context, id string) (scheduler.Job, error) {
	jobs, err := s.Jobs(ctx, nil)
	if err != nil {
		return scheduler.Job{}, err
	}
	i := slices.IndexFunc(jobs, func(j scheduler.Job) bool { return j.ID == id })
	if i < 0 {
		return s.account(ctx, id)
	}
	out, err := query(ctx, s.run, "qstat", "-j", id)
	if strings.Contains(out, "jobs do not exist") {
		return s.account(ctx, id)
	} else if err != nil {
		return scheduler.Job{}, err
	}
	job, details := jobs[i], fields(out)
	job.Dir = details["cwd"]
	if m := label.FindStringSubmatch(details["context"]); m != nil {
		job.Label = m[1]
	}
	if job.State == scheduler.Queued && job.Reason == "" {
		job.Reason = s.whyQueued(ctx, id)
	} else if job.State == scheduler.Stuck {
		job.Cause, job.Reason = scheduler.NotStarted, "Grid Engine parked it in Eqw"
		if m := errorReason.FindStringSubmatch(out); m != nil {
			job.Reason += ": " + m[1]
		}
	}
	return job, nil
}

func (s *Scheduler) account(ctx context.Context, id string) (scheduler.Job, error) {
	out, _ := query(ctx, s.run, "qacct", "-j", id) // accounting is often late or absent
	record := fields(out)
	job := scheduler.Job{ID: id, State: scheduler.Failed}
	var failed int
	if _, err := fmt.Sscan(record["failed"], &failed); err != nil {
		return scheduler.Job{}, scheduler.ErrNoJob
	}
	_, _ = fmt.Sscan(record["exit_status"], &job.ExitCode)
	switch by := record["deleted_by"]; {
	case by != "" && by != "NONE":
		job.State = scheduler.Cancelled
	case failed == 37 && overTime(record):
		job.State = scheduler.Timeout
	case failed == 37:
		job.Reason = "Grid Engine killed it at a limit of its time, CPU time or address space"
	case failed == 100:
		job.Reason = "Grid Engine killed it, for qdel or a limit of the queue"
	case failed != 0: // a job that never started has exit status 0
		job.Reason = "Grid Engine reports failure " + strings.Join(strings.Fields(record["failed"]), " ")
	case job.ExitCode == 0:
		job.State = scheduler.Succeeded
	}
	return job, nil
}

var askedTime = regexp.MustCompile(`h_rt=([\d:]+)`)

func overTime(record map[string]string) bool {
	m := askedTime.FindStringSubmatch(record["category"])
	return m != nil && directive.ReadClock(strings.TrimSuffix(record["ru_wallclock"], "s")) >= directive.ReadClock(m[1])
}

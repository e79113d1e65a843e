package slurm

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"gsub/internal/proc"
	"gsub/scheduler"
	"gsub/scheduler/internal/directive"
)

// separator cannot occur in a comment or a path that gsub submits.
const separator = "\x1f"

// Jobs implements scheduler.Scheduler.
func (s *Scheduler) Jobs(ctx context.Context, ids []string) ([]scheduler.Job, error) {
	clusters := []string{""}
	for _, id := range ids {
		if _, cluster, _ := strings.Cut(id, ";"); !slices.Contains(clusters, cluster) {
			clusters = append(clusters, cluster)
		}
	}
	fields := strings.Join([]string{"ArrayJobID:", "State:", "Reason:", "exit_code:", "Comment:", "WorkDir:", "StartTime:", "ArrayTaskID:"}, separator+",")
	var jobs []scheduler.Job
	for _, cluster := range clusters {
		out, err := query(ctx, s.run, cluster, "squeue", "--noheader", "--all", "--states=all", "--user="+strconv.Itoa(os.Getuid()), "--Format="+fields+separator)
		if err != nil {
			return nil, err
		}
		for _, line := range proc.Lines(out) {
			f := strings.Split(line, separator)
			if strings.HasPrefix(line, "CLUSTER: ") {
				continue
			} else if len(f) < 8 {
				return nil, fmt.Errorf("squeue printed %q, which is not a job", line)
			}
			status, _ := strconv.Atoi(f[3])
			job := newJob(strings.TrimSuffix(f[0]+";"+cluster, ";"), f[1], f[2], syscall.WaitStatus(status))
			job.Tasks = directive.Indexes(f[7])
			if job.Dir = f[5]; job.State == scheduler.Queued {
				job.Start, _ = time.ParseInLocation("2006-01-02T15:04:05", f[6], time.Local)
			}
			if label, ours := strings.CutPrefix(f[4], labelPrefix); ours {
				job.Label = label
			}
			jobs = append(jobs, job)
		}
	}
	return jobs, nil
}

// Describe implements scheduler.Scheduler.
func (s *Scheduler) Describe(ctx context.Context, id string) (scheduler.Job, error) {
	jobs, err := s.Jobs(ctx, []string{id})
	if err != nil {
		return scheduler.Job{}, err
	}
	if i := slices.IndexFunc(jobs, func(j scheduler.Job) bool { return j.ID == id }); i >= 0 {
		return jobs[i], nil
	}
	number, cluster, _ := strings.Cut(id, ";")
	// Many clusters keep no accounting, so a failure here only means that nothing is known.
	out, _ := query(ctx, s.run, cluster, "sacct", "--noheader", "--parsable2", "--allocations", "--jobs="+number, "--format=State,ExitCode")
	var code, signal int
	state, exit, _ := strings.Cut(out, "|")
	if _, err := fmt.Sscanf(exit, "%d:%d", &code, &signal); err != nil {
		return scheduler.Job{}, scheduler.ErrNoJob
	}
	return newJob(id, state, "", syscall.WaitStatus(code<<8|signal)), nil
}

func newJob(id, state, reason string, status syscall.WaitStatus) scheduler.Job {
	job := scheduler.Job{ID: id, ExitCode: max(status.ExitStatus(), 0)}
	if status.Signaled() {
		job.ExitCode = 128 + int(status.Signal())
	}
	// sacct writes CANCELLED+ and "CANCELLED by 1001".
	state, _, _ = strings.Cut(strings.TrimRight(state, "+"), " ")
	switch state {
	case "PENDING", "CONFIGURING", "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "RESV_DEL_HOLD", "EXPEDITING":
		var hopeless bool
		job.State = scheduler.Queued
		if job.Reason, hopeless = explain(reason); hopeless {
			job.Cause = scheduler.Unfit
		}
	case "RUNNING", "SUSPENDED", "COMPLETING", "STAGE_OUT", "RESIZING", "SIGNALING", "STOPPED":
		job.State = scheduler.Running
	case "COMPLETED":
		job.State = scheduler.Succeeded
	case "CANCELLED":
		job.State = scheduler.Cancelled
	case "TIMEOUT", "DEADLINE":
		job.State = scheduler.Timeout
	case "FAILED":
		job.State = scheduler.Failed
		if reason == "JobLaunchFailure" && status.Signal() == 53 {
			job.ExitCode, job.Cause, job.Reason = 0, scheduler.NotStarted, "Slurm could not start the script or open its log (JobLaunchFailure)"
		}
	case "OUT_OF_MEMORY":
		job.State, job.Cause, job.Reason = scheduler.Failed, scheduler.OutOfMemory, "Slurm killed it for using more memory than it asked for"
	case "NODE_FAIL", "BOOT_FAIL":
		job.State, job.Cause, job.Reason = scheduler.Failed, scheduler.NodeLost, "its node was lost ("+state+")"
	case "PREEMPTED":
		job.State, job.Cause, job.Reason = scheduler.Failed, scheduler.Preempted, "it was preempted by a job of higher priority"
	case "SPECIAL_EXIT":
		job.State, job.Reason = scheduler.Stuck, "Slurm holds it in SPECIAL_EXIT"
	default:
		job.State, job.Reason = scheduler.Unknown, "Slurm reports "+state
	}
	return job
}

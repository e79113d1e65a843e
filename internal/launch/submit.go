package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"gsub/internal/files"
	"gsub/internal/proc"
	"gsub/internal/runs"
	"gsub/internal/workdir"
	"gsub/scheduler"
	"gsub/scripts"
	"gsub/sif"
)

// Submit prepares a job, records it and hands it to the scheduler, in that order.
func (s *Session) Submit(ctx context.Context, j *Job) (*runs.Run, error) {
	r, err := s.record(ctx, j)
	if err != nil {
		return nil, err
	}
	if err = s.handOver(ctx, j, r); err != nil && r.SchedulerID == "" && !errors.Is(err, scheduler.ErrUncertain) {
		r.Remove() // no job, no record
	}
	return r, err
}

// record prepares a job and writes its record, with all that the script will need.
func (s *Session) record(ctx context.Context, j *Job) (*runs.Run, error) {
	secrets, err := passed(j)
	if err != nil {
		return nil, err
	}
	work, err := s.Work()
	if err != nil {
		return nil, err
	}
	if err := s.Prepare(ctx, j); err != nil {
		return nil, err
	}
	mirror := s.mirrorFor(work, j)
	if mirror != "" {
		if err := s.updateMirror(ctx, work, j); err != nil {
			return nil, err
		}
	}

	asked := j.Script.Header.Asked
	r := &runs.Run{
		Name: j.Job.Name, Scheduler: s.cluster.Scheduler, Project: j.Project, Toolchain: j.Script.ToolchainID, Image: j.image.id,
		Submitted: s.Now(), Submitter: proc.Self(), Session: j.session != "",
		Asked: runs.Asked{GPUs: j.Script.GPUs, CPUs: asked.CPUs, Memory: asked.Memory, Time: int64(j.Limit(asked).Seconds())},
	}
	if j.image.source.Kind == sif.File {
		r.ImageFile = j.image.source.Local
	}
	err = runs.Store(work.Root("runs")).Create(r)
	if err == nil {
		err = s.fill(ctx, work, j, r, mirror, secrets)
	}
	// From here on `env gc` sees the record. One that began earlier may have taken what the job needs.
	if err == nil && (r.Toolchain != "" && !files.Exists(work.Toolchains().Prefix(r.Toolchain)) || r.Image != "" && !files.Exists(work.Image(r.Image))) {
		err = s.Prepare(ctx, j)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		r.Remove()
	}
	return r, err
}

func (s *Session) submission(j *Job, r *runs.Run) scheduler.Submission {
	return scheduler.Submission{
		Header: j.Script.Header, Script: r.Path("script.sh"), Args: []string{"run", r.Path("context.sh")}, Dir: r.Dir, Log: r.Log(), Env: os.Environ(),
	}
}

// fill writes what the job needs into its record.
func (s *Session) fill(ctx context.Context, work workdir.Dir, j *Job, r *runs.Run, mirror string, secrets []string) error {
	sources, _, err := s.sources()
	if err != nil {
		return err
	}
	if j.image.runtime != "" {
		sources = append(sources, "GSUB_RUNTIME="+j.image.runtime)
	}
	beside := scripts.Run{
		ID: r.ID, Dir: r.Dir, Work: string(work), Project: j.Project, Witness: j.Witness, Mirror: mirror,
		Snapshot: j.Job.Snapshot, Secrets: len(secrets) > 0, Env: sources, Image: r.ImageFile, Session: j.session,
		Monitor: s.shareSelf(work), Unchecked: s.NoCheck,
	}
	if j.Script.CUDA == "" {
		beside.CUDA = j.image.cuda
	}
	if r.Scheduler != scheduler.Local && os.MkdirAll(s.seenDir(work), 0o700) == nil {
		beside.Seen = s.seenDir(work)
	}
	if r.ImageFile != "" && r.Image != "" {
		beside.ImageCopy = work.Image(r.Image)
	}
	texts := map[string]string{"job.toml": j.Text, "script.sh": j.Script.Render(), "context.sh": beside.Render()}
	if beside.Secrets {
		texts["secrets"] = scripts.Exports(secrets)
	}
	for name, text := range texts {
		if err := os.WriteFile(r.Path(name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	if j.Job.Snapshot {
		return s.source(work, j).Snapshot(ctx, s.Run, r.Path("code"), r.Path("project"))
	}
	return nil
}

// handOver submits, and never twice: after an error it looks whether the job exists all the same.
func (s *Session) handOver(ctx context.Context, j *Job, r *runs.Run) error {
	// Ctrl-C now would only lose the answer.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Minute)
	defer cancel()
	sched := s.scheduler(r.Scheduler)
	receipt, err := sched.Submit(ctx, s.submission(j, r))
	for _, note := range receipt.Notes {
		s.Say(note)
	}
	if err == nil {
		r.SchedulerID = receipt.ID
		if err := r.Save(); err != nil { // status finds the job by its folder
			s.Say("warning: " + err.Error())
		}
		return nil
	} else if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%w; load your site's module for the scheduler, or add --here to run the job on this machine", err)
	}
	jobs, lookErr := sched.Jobs(ctx, nil)
	if lookErr == nil {
		// Slurm keeps a failed job for some that it refuses.
		jobs = slices.DeleteFunc(jobs, func(job scheduler.Job) bool { return job.State.Ended() && !errors.Is(err, scheduler.ErrUncertain) })
		_ = r.Adopt(ctx, sched, jobs)
	}
	if r.SchedulerID != "" {
		s.Say(fmt.Sprintf("warning: %v; the job is queued all the same", err))
		return nil
	} else if errors.Is(err, scheduler.ErrUncertain) {
		return fmt.Errorf("outcome unknown: %w; look at `gsub status %s` before you submit again", err, r.ID)
	}
	return err
}

// shareSelf returns a gsub that nodes see: this one, or a copy under the work directory. Where this one
// lies in home, it says so the first time.
func (s *Session) shareSelf(work workdir.Dir) string {
	self, err := os.Executable()
	if err != nil || s.seen(work, self) {
		return self
	}
	shared := work.Root("bin", "gsub")
	ours, err := os.Stat(self)
	theirs, missing := os.Stat(shared)
	if err != nil || missing == nil && theirs.Size() == ours.Size() && !theirs.ModTime().Before(ours.ModTime()) {
		return shared
	}
	if os.MkdirAll(work.Root("bin"), 0o700) == nil && files.Copy(self, shared) == nil && missing != nil && s.atRisk(work, self) {
		s.Say(fmt.Sprintf("compute nodes may not see %s; in a qlogin or salloc session, use its copy %s", self, shared))
	}
	return shared
}

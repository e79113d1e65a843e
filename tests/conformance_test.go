package tests

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gsub/scheduler"
	"gsub/scheduler/gridengine"
	"gsub/scheduler/local"
	"gsub/scheduler/slurm"
	"gsub/tests/cluster"
)

// TestConformance holds every scheduler to the interface's contract, on the real thing.
func TestConformance(t *testing.T) {
	t.Parallel()
	for _, name := range []string{scheduler.Local, scheduler.Slurm, scheduler.GridEngine} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, err := connect(t, name)
			if err != nil {
				t.Fatal(err)
			}
			conform(t, s, name != scheduler.Local)
		})
	}
}

func connect(t *testing.T, name string) (scheduler.Scheduler, error) {
	if name == scheduler.Local {
		return local.New(nil, io.Discard, io.Discard), nil
	}
	needCluster(t)
	run := (*exec.Cmd).Run
	if name == scheduler.Slurm {
		facts, err := slurm.Detect(t.Context(), run)
		return slurm.New(run, slurm.Config{}, facts), err
	}
	facts, err := gridengine.Detect(t.Context(), run)
	return gridengine.New(run, gridengine.Config{}, facts), err
}

// trial is one job of the suite.
type trial struct {
	*testing.T
	s       scheduler.Scheduler
	id, dir string
}

func submit(t *testing.T, s scheduler.Scheduler, r scheduler.Request, body string, args ...string) trial {
	parent := t.TempDir()
	if cluster.Inside() {
		parent = "/work/alice"
	}
	dir, err := os.MkdirTemp(parent, "a b,c#%j é'\"")
	if err != nil {
		t.Fatal(err)
	}
	header, err := s.Header(r)
	script := filepath.Join(dir, "script.sh")
	if err = errors.Join(err, os.WriteFile(script, []byte("#!/bin/bash\n"+strings.Join(header.Lines, "\n")+"\n"+body+"\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	receipt, err := s.Submit(t.Context(), scheduler.Submission{
		Header: header, Script: script, Args: args, Dir: dir, Log: filepath.Join(dir, "log"), Env: append(os.Environ(), "OF_THE_SHELL=leaked"),
	})
	if err != nil {
		t.Fatal(err)
	}
	return trial{t, s, receipt.ID, dir}
}

func (j trial) until(what string, done func(scheduler.Job, error) bool) scheduler.Job {
	j.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Millisecond) {
		job, err := j.s.Describe(j.Context(), j.id)
		if done(job, err) {
			return job
		} else if time.Now().After(deadline) {
			j.Fatalf("job %s is not %s: %+v, %v", j.id, what, job, err)
		}
	}
}

func (j trial) end() (scheduler.Job, string) {
	j.Helper()
	job := j.until("ended", func(job scheduler.Job, _ error) bool { return job.State.Ended() })
	log, _ := os.ReadFile(filepath.Join(j.dir, "log"))
	return job, string(log)
}

func (j trial) listed() bool {
	jobs, err := j.s.Jobs(j.Context(), []string{j.id})
	if err != nil {
		j.Fatal(err)
	}
	return slices.ContainsFunc(jobs, func(job scheduler.Job) bool { return job.ID == j.id && !job.State.Ended() })
}

func conform(t *testing.T, s scheduler.Scheduler, queues bool) {
	t.Run("a job runs in its folder, in bash, with its arguments and both streams in its log", func(t *testing.T) {
		j := submit(t, s, scheduler.Request{Name: "3d@unet (v2) é"}, `[[ $BASH ]] && printf '<%s>' "$@"; echo "$PWD" >&2`, "a b,c", "$x")
		job, log := j.end()
		if job.State != scheduler.Succeeded || !strings.Contains(log, "<a b,c><$x>") || !strings.Contains(log, j.dir+"\n") {
			t.Errorf("got %+v with log %q", job, log)
		}
	})
	t.Run("a failure keeps its status", func(t *testing.T) {
		if job, _ := submit(t, s, scheduler.Request{}, "exit 3").end(); job.State != scheduler.Failed || job.ExitCode != 3 {
			t.Errorf("got %+v", job)
		}
	})
	t.Run("a full request is granted", func(t *testing.T) {
		r := scheduler.Request{Queue: "hopper", Account: "proj42", GPUs: 1, GPUType: "h100", CPUs: 3, Memory: 1024, Time: 90 * time.Second}
		job, log := submit(t, s, r, `echo "$HOSTNAME ${SLURM_CPUS_PER_TASK:-$NSLOTS} [$OF_THE_SHELL]"`).end()
		if want := map[bool]string{true: "node2 3 []", false: "[leaked]"}[queues]; job.State != scheduler.Succeeded || !strings.Contains(log, want) {
			t.Errorf("got %+v with log %q, want %q in it", job, log, want)
		}
	})
	t.Run("a running job is listed and described until it is cancelled", func(t *testing.T) {
		j := submit(t, s, scheduler.Request{Label: "abc123"}, "exec sleep 300")
		job := j.until("running", func(job scheduler.Job, _ error) bool { return job.State == scheduler.Running })
		if !j.listed() || job.Dir != j.dir || queues && job.Label != "abc123" {
			t.Errorf("listed %v, described as %+v", j.listed(), job)
		}
		if err := s.Cancel(t.Context(), j.id); err != nil {
			t.Fatal(err)
		}
		j.until("over", func(job scheduler.Job, err error) bool {
			return job.State.Ended() || errors.Is(err, scheduler.ErrNoJob)
		})
		if err := s.Cancel(t.Context(), j.id); j.listed() || err != nil {
			t.Errorf("listed %v, and a second cancel gives %v", j.listed(), err)
		}
	})
	t.Run("an unknown job is no job", func(t *testing.T) {
		if job, err := s.Describe(t.Context(), "9999999"); !errors.Is(err, scheduler.ErrNoJob) {
			t.Errorf("got %+v, %v", job, err)
		}
	})
	if !queues {
		return
	}
	t.Run("a refusal is certain", func(t *testing.T) {
		header, _ := s.Header(scheduler.Request{Queue: "nowhere"})
		script := filepath.Join(t.TempDir(), "script.sh")
		err := os.WriteFile(script, []byte("#!/bin/bash\n"+strings.Join(header.Lines, "\n")+"\ntrue\n"), 0o600)
		if err == nil {
			_, err = s.Submit(t.Context(), scheduler.Submission{Header: header, Script: script, Dir: "/work/alice", Log: "/work/alice/log", Env: os.Environ()})
		}
		if err == nil || errors.Is(err, scheduler.ErrUncertain) || !strings.Contains(err.Error(), "nowhere") {
			t.Errorf("got %v", err)
		}
	})
}

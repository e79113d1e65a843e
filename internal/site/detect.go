package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"gsub/internal/input"
	"gsub/internal/proc"
	"gsub/scheduler"
	"gsub/scheduler/gridengine"
	"gsub/scheduler/slurm"
)

// Cluster is what gsub detects from the login node.
type Cluster struct {
	Scheduler  string
	Slurm      slurm.Facts
	GridEngine gridengine.Facts
	Glibc      string // the login node's
}

// Name returns what the cluster calls itself, else its scheduler's name.
func (c Cluster) Name() string { return cmp.Or(c.Slurm.Name, c.GridEngine.Name, c.Scheduler) }

// Queues returns the cluster's queues.
func (c Cluster) Queues() []scheduler.Queue {
	return slices.Concat(c.Slurm.Queues, c.GridEngine.Queues)
}

// ErrNoScheduler means that no scheduler's commands are installed.
var ErrNoScheduler = errors.New("found no scheduler here: neither sbatch nor qsub is on PATH. " +
	"Load your site's module for it, or add --here to run the job on this machine")

// ErrOtherQsub means that qsub belongs to a scheduler that gsub does not drive.
var ErrOtherQsub = errors.New("gsub runs jobs on Slurm and Grid Engine, or on this machine with --here")

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// Fingerprint tells apart the clusters that share a work directory.
func Fingerprint(stated string) string {
	host, _ := os.Hostname()
	sbatch, _ := exec.LookPath("sbatch")
	qsub, _ := exec.LookPath("qsub")
	return strings.Join([]string{stated, host, sbatch, qsub, os.Getenv("SLURM_CONF"), os.Getenv("SLURM_CLUSTERS"), os.Getenv("SGE_ROOT"), os.Getenv("SGE_CELL")}, "\n")
}

// Detect asks the stated scheduler about its cluster, or finds the scheduler if none is stated.
// Even with an error, the result has what could be found.
func Detect(ctx context.Context, run proc.Runner, stated string) (Cluster, error) {
	glibc, _, _ := proc.Output(run, exec.CommandContext(ctx, "getconf", "GNU_LIBC_VERSION"))
	c := Cluster{Scheduler: stated, Glibc: strings.TrimSpace(strings.TrimPrefix(glibc, "glibc"))}
	slurmErr, geErr := ErrNoScheduler, ErrNoScheduler
	if installed("sbatch") && (stated == "" || stated == scheduler.Slurm) {
		c.Slurm, slurmErr = slurm.Detect(ctx, run)
	}
	if installed("qsub") && (stated == "" || stated == scheduler.GridEngine) {
		if geErr = identifyQsub(ctx, run, stated); geErr == nil {
			c.GridEngine, geErr = gridengine.Detect(ctx, run)
		}
	}
	switch {
	case stated == scheduler.Local:
	case slurmErr == nil && geErr == nil:
		return Cluster{}, input.Bad("", "both Slurm and Grid Engine answer here; choose with --scheduler, or for good with `gsub site set scheduler slurm` (or gridengine)")
	case slurmErr == nil:
		c.Scheduler = scheduler.Slurm
	case geErr == nil:
		c.Scheduler = scheduler.GridEngine
	case errors.Is(slurmErr, ErrNoScheduler):
		return c, geErr
	case errors.Is(geErr, ErrNoScheduler):
		return c, slurmErr
	default:
		return c, errors.Join(slurmErr, geErr)
	}
	return c, nil
}

var (
	torque   = regexp.MustCompile(`(?m)^Version: \d`)
	geBanner = regexp.MustCompile(`(?m)^(SGE|GE|OGS/GE|UGE|AGE|OCS|GCS) \d|qmaster|SGE_ROOT`)
)

// identifyQsub returns nil if qsub is Grid Engine's. Several schedulers have a program of that name.
func identifyQsub(ctx context.Context, run proc.Runner, stated string) error {
	ask := func(flag string) string {
		stdout, stderr, _ := proc.Output(run, exec.CommandContext(ctx, "qsub", flag)) // exit codes differ by version
		return stdout + stderr
	}
	switch answer := ask("--version"); {
	case strings.Contains(answer, "pbs_version"):
		return fmt.Errorf("the qsub here belongs to PBS Pro or OpenPBS; %w", ErrOtherQsub)
	case torque.MatchString(answer):
		return fmt.Errorf("the qsub here belongs to Torque; %w", ErrOtherQsub)
	case stated == "" && !geBanner.MatchString(ask("-help")):
		return fmt.Errorf("the qsub here is not Grid Engine's; %w", ErrOtherQsub)
	}
	return nil
}

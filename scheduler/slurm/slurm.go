// Package slurm runs jobs on Slurm.
package slurm

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"gsub/internal/proc"
	"gsub/scheduler"
	"gsub/scheduler/internal/directive"
)

const labelPrefix = "gsub:"

// Config is what a site may state.
type Config struct {
	MemoryPer string // node (the default), cpu, gpu, or none where the site forbids asking
}

// Scheduler is a Slurm cluster.
type Scheduler struct {
	run    func(*exec.Cmd) error
	config Config
	facts  Facts
}

// New returns a scheduler that starts Slurm's commands through run. Facts may be empty.
func New(run func(*exec.Cmd) error, config Config, facts Facts) *Scheduler {
	return &Scheduler{run: run, config: config, facts: facts}
}

// An id is "42", or "42;cluster" where sbatch chose among clusters.
var jobID = regexp.MustCompile(`^(\d+(?:;\S+)?)$`)

// Submit implements scheduler.Scheduler.
func (s *Scheduler) Submit(ctx context.Context, sub scheduler.Submission) (scheduler.Receipt, error) {
	log := strings.ReplaceAll(sub.Log, "%", "%%")
	args := []string{"--parsable", "--chdir=" + sub.Dir, "--open-mode=append"}
	if sub.Tasks > 0 {
		log, args = log+"/%A.%a", append(args, "--array="+array(sub.Tasks, sub.Header.Asked.MaxParallel))
	}
	if conditions := dependency(sub); conditions != "" {
		args = append(args, "--dependency="+conditions, "--kill-on-invalid-dep=yes")
	}
	cmd := exec.CommandContext(ctx, "sbatch", slices.Concat(sub.Header.Flags, args, []string{"--output=" + log, sub.Script}, sub.Args)...)
	cmd.Env = submitEnvironment(sub)
	stdout, stderr, err := proc.Output(s.run, cmd)
	return directive.Receipt(jobID, stdout, stderr, err)
}

// dependency joins a submission's conditions with the header's own, which it would replace.
func dependency(sub scheduler.Submission) string {
	var conditions []string
	for i, id := range slices.Concat(sub.After, sub.Behind) {
		number, _, _ := strings.Cut(id, ";")
		conditions = append(conditions, map[bool]string{true: "afterok:", false: "afterany:"}[i < len(sub.After)]+number)
	}
	options, _ := readOptions(sub.Header.Lines)
	if own, ok := directive.Find(options, "dependency"); ok && conditions != nil {
		conditions = append(conditions, own.Value)
	}
	return strings.Join(conditions, ",")
}

var (
	ofParentJob   = regexp.MustCompile(`^(SLURMD?_|SRUN_|PMIX?_|CUDA_VISIBLE_DEVICES$)`)
	configuration = regexp.MustCompile(`^SLURM_(CONF|CONF_SERVER|CLUSTERS|JWT)$`)
)

// submitEnvironment drops what a surrounding allocation would leak into the new job, and the
// SBATCH_ variables that would override a directive. Other SBATCH_ variables are the user's defaults.
func submitEnvironment(sub scheduler.Submission) []string {
	taken := []string{"output", "error", "array", "wait"}
	for _, line := range sub.Header.Lines {
		taken = append(taken, parseOption([]string{strings.Trim(strings.Fields(line)[1], `"`)}).Name)
	}
	spelling := strings.NewReplacer("_", "-", "timelimit", "time", "array_inx", "array")
	return proc.Without(sub.Env, func(name string) bool {
		if option, ok := strings.CutPrefix(name, "SBATCH_"); ok {
			return slices.Contains(taken, canonical(spelling.Replace(strings.ToLower(option))))
		}
		return ofParentJob.MatchString(name) && !configuration.MatchString(name)
	})
}

// Cancel implements scheduler.Scheduler.
func (s *Scheduler) Cancel(ctx context.Context, id string) error {
	number, cluster, _ := strings.Cut(id, ";")
	_, err := query(ctx, s.run, cluster, "scancel", "--quiet", number)
	return err
}

var ofQueries = regexp.MustCompile(`^(SQUEUE|SACCT|SINFO|SCANCEL)_|^SLURM_TIME_FORMAT$`)

// query runs a command without the variables that filter or reshape its output.
func query(ctx context.Context, run proc.Runner, cluster, program string, args ...string) (string, error) {
	if cluster != "" {
		args = append([]string{"--clusters=" + cluster}, args...)
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(proc.Without(os.Environ(), ofQueries.MatchString), "SLURM_BITSTR_LEN=0") // or lists of elements are cut
	stdout, stderr, err := proc.Output(run, cmd)
	// squeue can time out and still exit 0.
	if err == nil && strings.Contains(stderr, "error") {
		err = fmt.Errorf("%s failed: %s", program, strings.TrimSpace(stderr))
	}
	return stdout, err
}

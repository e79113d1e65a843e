package slurm

import (
	"context"
	"errors"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"gsub/internal/proc"
	"gsub/scheduler"
	"gsub/scheduler/internal/directive"
)

var (
	estimate    = regexp.MustCompile(`to start at (\S+) using.* in partition (\S+)`)
	unavailable = regexp.MustCompile(`(?i)node configuration is not available|node not available|nodes are busy|partition not available|partition configuration not available`)
	noise       = regexp.MustCompile(`(?m)^(sbatch: (error: )?|allocation failure: |Try "sbatch.*)`)
)

// Test implements scheduler.Scheduler.
func (s *Scheduler) Test(ctx context.Context, sub scheduler.Submission) (scheduler.Verdict, error) {
	cmd := exec.CommandContext(ctx, "sbatch", append([]string{"--test-only"}, sub.Header.Flags...)...)
	cmd.Env, cmd.Stdin = submitEnvironment(sub), directive.Stub(sub.Header)
	_, said, err := proc.Output(s.run, cmd)
	if err != nil && (!errors.As(err, new(proc.Refusal)) || directive.Silent(said)) {
		return scheduler.Verdict{}, err
	}
	var v scheduler.Verdict
	if m := estimate.FindStringSubmatch(said); m != nil {
		v.Start, _ = time.ParseInLocation("2006-01-02T15:04:05", m[1], time.Local)
		v.Queue = m[2]
	}
	if v.Accepted = err == nil; !v.Accepted {
		v.Refusals = append(v.Refusals, s.refusal(strings.Join(proc.Lines(noise.ReplaceAllString(said, "")), "; ")))
		v.Unavailable = unavailable.MatchString(said)
	}
	options, _ := readOptions(sub.Header.Lines)
	qos, _ := directive.Find(options, "qos")
	s.facts.Accounting.judge(&v, sub.Header.Asked, qos.Value)
	return v, nil
}

func (s *Scheduler) refusal(said string) scheduler.RequestError {
	e, a := scheduler.RequestError{Message: "Slurm refuses the job: " + said}, s.facts.Accounting
	switch lower := strings.ToLower(said); {
	case strings.Contains(lower, "invalid account") && len(a.Accounts) > 0:
		e.Field, e.Message = "account", e.Message+"; set account to one of yours that the queue takes: "+names(a.Accounts)
	case strings.Contains(lower, "account"):
		e.Field, e.Message = "account", e.Message+"; set account to one of yours"
	case strings.Contains(lower, "invalid qos") && len(a.QOS) > 0:
		e.Field, e.Message = "options", e.Message+"; the cluster has "+names(a.QOS)
	case strings.Contains(lower, "invalid partition"):
		e.Field = "queue"
	case strings.Contains(lower, "option"), strings.Contains(lower, "feature"), strings.Contains(lower, "reservation"):
		e.Field, e.Message = "options", e.Message+"; correct the option, or remove it"
	}
	return e
}

// explain words the reason for which a job is pending, and says whether waiting can help.
func explain(reason string) (text string, hopeless bool) {
	for _, row := range []struct {
		prefix, text string
		hopeless     bool
	}{
		{"Priority", "jobs of higher priority are ahead of it", false},
		{"Resources", "it is next, and waits for other jobs to free the GPUs, cores or memory that it needs", false},
		{"DependencyNeverSatisfied", "the job that it waits for did not succeed", true},
		{"Dependency", "it waits for another job", false},
		{"JobHeldUser", "it is held; `scontrol release` lets it go", false},
		{"JobHeldAdmin", "an administrator holds it", false},
		{"BeginTime", "its start time has not come", false},
		{"JobArrayTaskLimit", "as many of its tasks run as max_parallel allows", false},
		{"Reservation", "it waits for its reservation", false},
		{"Licenses", "it waits for a licence", false},
		{"PartitionDown", "its queue is closed for now", false},
		{"PartitionInactive", "its queue is closed for now", false},
		{"PartitionTimeLimit", "it asks for more time than its queue allows", true},
		{"PartitionNodeLimit", "it asks for a number of nodes that its queue does not allow", true},
		{"BadConstraints", "no node meets its constraints", true},
		{"InvalidAccount", "its account is not valid", true},
		{"InvalidQOS", "its QOS is not valid", true},
		{"ReqNodeNotAvail", "the nodes that it needs are down, drained or reserved; before maintenance, a shorter time may start sooner", false},
		{"Nodes required for job are DOWN", "the nodes that it needs are down, drained or kept for other queues", false},
	} {
		if strings.HasPrefix(reason, row.prefix) {
			return row.text + " (" + row.prefix + ")", row.hopeless
		}
	}
	switch limit := strings.HasPrefix(reason, "QOS") || strings.HasPrefix(reason, "Assoc"); {
	case reason == "None" || reason == "":
		return "Slurm has not looked at it yet", false
	case limit && strings.Contains(reason, "PerJob"):
		return "it asks for more than its account or QOS allows one job (" + reason + ")", true
	case limit && strings.Contains(reason, "Minutes"):
		return "its account or QOS has too few hours left (" + reason + ")", false
	case limit:
		return "you or your account use all that a limit allows, so it waits for those jobs to end (" + reason + ")", false
	}
	return "Slurm gives the reason " + reason, false
}

package slurm

import (
	"context"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"gsub/internal/proc"
	"gsub/scheduler"
)

// Facts is what a cluster tells of itself.
type Facts struct {
	Name   string
	Queues []scheduler.Queue
}

var (
	clusterName = regexp.MustCompile(`(?m)^ClusterName\s*= (\S+)`)
	interactive = regexp.MustCompile(`(?i)intr|interactive`)
	gpuGres     = regexp.MustCompile(`(?:^|,)gpu:(?:([^:,(]+):)?\d+`)
)

// Detect asks the cluster for its name, partitions and GPU types.
func Detect(ctx context.Context, run func(*exec.Cmd) error) (Facts, error) {
	out, err := query(ctx, run, "", "sinfo", "--noheader", "--format=%P|%G")
	if err != nil {
		return Facts{}, err
	}
	var facts Facts
	for _, line := range proc.Lines(out) {
		partition, gres, _ := strings.Cut(line, "|")
		name, isDefault := strings.CutSuffix(partition, "*")
		i := slices.IndexFunc(facts.Queues, func(q scheduler.Queue) bool { return q.Name == name })
		if i < 0 {
			i = len(facts.Queues)
			facts.Queues = append(facts.Queues, scheduler.Queue{Name: name, Default: isDefault, Interactive: interactive.MatchString(name)})
		}
		q := &facts.Queues[i]
		for _, m := range gpuGres.FindAllStringSubmatch(gres, -1) {
			q.HasGPUs = true
			if m[1] != "" && !slices.Contains(q.GPUTypes, m[1]) {
				q.GPUTypes = append(q.GPUTypes, m[1])
			}
		}
	}
	config, _ := query(ctx, run, "", "scontrol", "show", "config") // some sites close this to users
	if m := clusterName.FindStringSubmatch(config); m != nil {
		facts.Name = m[1]
	}
	return facts, nil
}

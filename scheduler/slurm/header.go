package slurm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"gsub/internal/input"
	"gsub/scheduler"
	"gsub/scheduler/internal/directive"
)

const prefix = "#SBATCH"

// Header implements scheduler.Scheduler.
func (s *Scheduler) Header(r scheduler.Request) (scheduler.Header, error) {
	generated := s.generate(r)
	raw, err := parseOptions(r.Options, generated)
	if err = errors.Join(err, directive.CheckNames(r)); err != nil {
		return scheduler.Header{}, err
	}
	var omit []string
	for _, name := range r.Omit {
		omit = append(omit, canonical(strings.TrimLeft(name, "-")))
	}
	options := directive.Merge(generated, raw, omit)
	asked, _ := read(options)
	if tasks, _ := directive.Find(options, "array"); r.Tasks > 0 {
		asked.Tasks, asked.MaxParallel = len(directive.Indexes(tasks.Value)), r.MaxParallel
	}
	if r.Tasks > 0 && asked.Tasks == 0 {
		return scheduler.Header{}, directive.Refuse("options", "a sweep is an array job, and this cluster or omit allows none")
	}
	_, rawTime := directive.Find(raw, "time")
	h := scheduler.Header{
		Scheduler: scheduler.Slurm, Lines: directive.Lines(prefix, options), Asked: asked,
		RawTime: rawTime || slices.Contains(omit, "time"),
	}
	if !h.RawTime {
		h.Limit = wholeMinutes(r.Time)
	}
	return h, nil
}

func array(tasks, maxParallel int) string {
	return strings.TrimSuffix(fmt.Sprintf("1-%d%%%d", tasks, maxParallel), "%0")
}

// Slurm counts in minutes, and 0 means no limit.
func wholeMinutes(d time.Duration) time.Duration { return (d + time.Minute - 1).Truncate(time.Minute) }

func (s *Scheduler) generate(r scheduler.Request) []directive.Option {
	var options []directive.Option
	add := func(wanted bool, flag, value string) {
		if wanted {
			options = append(options, directive.Option{Name: canonical(flag), Flag: flag, Value: value, Words: []string{strings.TrimSuffix("--"+flag+"="+value, "=")}})
		}
	}
	add(true, "job-name", directive.JobName(r.Name))
	add(r.Queue != "", "partition", r.Queue)
	add(r.Account != "", "account", r.Account)
	add(true, "nodes", strconv.Itoa(max(r.Nodes, 1)))
	add(r.Ranks > 1 || r.Nodes > 1, "ntasks-per-node", strconv.Itoa(max(r.Ranks, 1)))
	add(r.CPUs > 0, "cpus-per-task", fmt.Sprint(directive.Share(int64(r.CPUs), r.Ranks)))
	gres := "gpu:"
	if r.GPUType != "" {
		gres += directive.Spelling(r.GPUType, s.facts.Queues) + ":"
	}
	add(r.GPUs > 0, "gres", gres+strconv.Itoa(r.GPUs))
	switch per := s.config.MemoryPer; {
	case r.Memory == 0 || per == "none":
	case per == "cpu":
		add(true, "mem-per-cpu", input.SizeText(directive.Share(r.Memory, max(r.CPUs, r.Ranks))))
	case per == "gpu" && r.GPUs > 0:
		add(true, "mem-per-gpu", input.SizeText(directive.Share(r.Memory, r.GPUs)))
	default:
		add(true, "mem", input.SizeText(r.Memory))
	}
	add(r.Time > 0, "time", directive.Clock(wholeMinutes(r.Time)))
	add(r.Tasks > 0, "array", array(min(r.Tasks, cmp.Or(s.config.MaxArray, s.facts.MaxArray, 1000)), r.MaxParallel))
	add(!r.Rerun, "no-requeue", "")
	add(r.Rerun, "requeue", "")
	add(r.Rerun, "open-mode", "append")
	// Naming one variable makes the job start from the node's own environment.
	add(true, "export", "GSUB_WORK")
	add(r.Label != "", "comment", labelPrefix+r.Label)
	return options
}

func parseOptions(raw []string, generated []directive.Option) ([]directive.Option, error) {
	groups, err := directive.Split(raw, prefix)
	if err != nil {
		return nil, err
	}
	var options []directive.Option
	for _, words := range groups {
		o := parseOption(words)
		earlier, repeated := directive.Find(options, o.Name)
		gpus, wantsGPUs := directive.Find(generated, "gres")
		switch {
		case slices.Contains([]string{"output", "error", "chdir", "array", "wait", "wrap", "test-only"}, o.Name):
			return nil, directive.Owned(words[0])
		case o.Name == "mem" && repeated:
			return nil, directive.Refuse("options", fmt.Sprintf("Slurm takes one memory option, not both %s and %s; remove one", earlier.Words[0], words[0]))
		case wantsGPUs && strings.HasPrefix(words[0], "--gres") && o.Name == "gres" && !strings.Contains(o.Value, "gpu"):
			// Local disk and the like share this flag with GPUs, and only the last one counts.
			o = parseOption([]string{"--gres=" + gpus.Value + "," + o.Value})
		}
		options = append(options, o)
	}
	return options, nil
}

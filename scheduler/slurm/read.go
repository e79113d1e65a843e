package slurm

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"gsub/scheduler"
	"gsub/scheduler/internal/directive"
)

// longName spells out a short flag.
func longName(flag string) string {
	return cmp.Or(map[string]string{
		"J": "job-name", "p": "partition", "A": "account", "N": "nodes", "n": "ntasks", "t": "time", "c": "cpus-per-task", "G": "gpus", "q": "qos",
		"o": "output", "e": "error", "D": "chdir", "a": "array", "W": "wait", "d": "dependency", "C": "constraint", "tasks-per-node": "ntasks-per-node",
	}[flag], flag)
}

// canonical maps short flags, and options that exclude each other, to one name.
func canonical(flag string) string {
	return cmp.Or(map[string]string{
		"cpus-per-gpu": "cpus-per-task", "mem-per-cpu": "mem", "mem-per-gpu": "mem", "no-requeue": "requeue", "ntasks": "ntasks-per-node",
		"gpus": "gres", "gpus-per-node": "gres", "gpus-per-task": "gres", "gpus-per-socket": "gres",
	}[longName(flag)], longName(flag))
}

func parseOption(words []string) directive.Option {
	flag, value, _ := strings.Cut(strings.TrimPrefix(words[0], "--"), "=")
	if !strings.HasPrefix(words[0], "--") {
		flag, value = words[0][1:2], words[0][2:]
	}
	return directive.Option{Name: canonical(flag), Flag: longName(flag), Value: cmp.Or(value, strings.Join(words[1:], " ")), Words: words}
}

func parse(words []string) ([]directive.Option, error) {
	return []directive.Option{parseOption(words)}, nil
}

func owned(o directive.Option) bool {
	return slices.Contains([]string{"output", "error", "chdir", "array", "wait", "wrap", "test-only"}, o.Name)
}

func readOptions(lines []string) ([]directive.Option, error) {
	return directive.Parse(lines, prefix, parse)
}

// Read implements scheduler.Reader.
func (*Scheduler) Read(lines []string) (scheduler.Reading, error) {
	options, err := readOptions(lines)
	r, rest := read(options)
	// A raw option replaces all that gsub would write under its name, so those stay raw with it.
	rest = slices.DeleteFunc(slices.Clone(options), func(o directive.Option) bool { _, kept := directive.Find(rest, o.Name); return !kept })
	_, nodes := directive.Find(options, "nodes")
	if _, tasks := directive.Find(options, "ntasks-per-node"); !tasks && r.Nodes > 1 {
		r.Omit = []string{"ntasks-per-node"}
	} else if !nodes && slices.ContainsFunc(rest, func(o directive.Option) bool { return o.Flag == "ntasks" || o.Flag == "nodelist" }) {
		r.Omit = []string{"nodes"} // Slurm works them out
	}
	reading, arrayErr := directive.Reading(r, rest, prefix, func(o directive.Option) bool {
		return owned(o) || o.Name == "export" && strings.EqualFold(o.Value, "all")
	},
		directive.Array{Options: []string{"array"}, Variables: [3]string{"SLURM_ARRAY_TASK_MIN", "SLURM_ARRAY_TASK_MAX", "SLURM_ARRAY_TASK_STEP"}})
	for _, o := range options {
		name := "SLURM_" + strings.ToUpper(strings.ReplaceAll(o.Flag, "-", "_"))
		switch o.Flag {
		case "ntasks":
			reading.Variables[name], reading.Variables["SLURM_NPROCS"] = o.Value, o.Value
		case "mem-per-cpu", "mem-per-gpu":
			reading.Variables[name] = fmt.Sprint(directive.ReadSize(o.Value, "m"))
		case "ntasks-per-node", "gpus", "gpus-per-node", "gpus-per-task", "cpus-per-gpu":
			reading.Variables[name] = o.Value
		}
		if o.Flag == "gpus" && r.Nodes == 0 && r.GPUs > 1 {
			reading.Doubt = fmt.Sprintf("the script lets Slurm spread its %d GPUs, and the job asks for them on one node; if they need several, set nodes and gpus", r.GPUs)
		}
	}
	return reading, cmp.Or(err, arrayErr)
}

// readTime reads any of Slurm's forms: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S. No limit is 0.
func readTime(text string) time.Duration {
	days, clock, hasDays := strings.Cut(text, "-")
	switch {
	case hasDays:
		return directive.ReadClock(days+"::")*24 + directive.ReadClock(clock+strings.Repeat(":", max(2-strings.Count(clock, ":"), 0)))
	case !strings.Contains(text, ":"):
		return directive.ReadClock(text + ":")
	}
	return directive.ReadClock(text)
}

var gpuCount = regexp.MustCompile(`^(?:([^:,]*[^\d:,][^:,]*|\d{4,}):)?(\d+)$`)

// read works out what options ask of each node, and returns those that it did not put into the request.
func read(options []directive.Option) (r scheduler.Request, rest []directive.Option) {
	left := directive.Unread(slices.Clone(options))
	take := left.Take
	count := func(flag string, to *int, times int) {
		take(flag, func(v string) bool { *to = cmp.Or(directive.Count(v)*times, *to); return directive.Count(v)*times > 0 })
	}
	size := func(flag string, times int) {
		take(flag, func(v string) bool { r.Memory = directive.ReadSize(v, "m") * int64(times); return r.Memory > 0 })
	}
	gpus := func(text string) bool {
		m := gpuCount.FindStringSubmatch(text)
		if m == nil {
			return false
		}
		r.GPUType, r.GPUs = m[1], directive.Count(m[2])
		return r.GPUs > 0
	}
	has := func(flag string) bool {
		return slices.ContainsFunc(left, func(o directive.Option) bool { return o.Flag == flag })
	}

	for flag, to := range map[string]*string{"job-name": &r.Name, "partition": &r.Queue, "account": &r.Account} {
		take(flag, func(v string) bool { *to = v; return true })
	}
	take("time", func(v string) bool { r.Time = readTime(v); return r.Time > 0 })
	take("nodes", func(v string) bool {
		least, most, _ := strings.Cut(v, "-")
		if most == "" || most == least {
			r.Nodes = directive.Count(least)
		}
		return r.Nodes > 0
	})
	count("ntasks-per-node", &r.Ranks, 1)
	take("ntasks", func(v string) bool {
		tasks := directive.Count(v)
		if tasks == 1 && r.Nodes == 0 || r.Ranks == 0 && r.Nodes > 0 && tasks == r.Nodes {
			r.Nodes, r.Ranks = max(r.Nodes, 1), 1
		} else if r.Ranks == 0 && r.Nodes == 1 {
			r.Ranks = tasks
		} else if r.Ranks > 0 && r.Nodes == 0 && tasks%r.Ranks == 0 {
			r.Nodes = tasks / r.Ranks
		}
		return tasks > 0 && tasks == r.Nodes*r.Ranks
	})
	// Tasks that Slurm may spread as it likes leave a node's share unknown.
	nodes, tasks := max(r.Nodes, 1), max(r.Ranks, 1)
	if has("ntasks") || has("nodes") || has("ntasks-per-gpu") || has("ntasks-per-socket") || has("ntasks-per-core") {
		nodes, tasks = r.Nodes, 0
	}
	take("gres", func(v string) bool {
		text, isGPU := strings.CutPrefix(strings.TrimPrefix(v, "gres/")+":", "gpu:")
		return isGPU && (gpus(strings.TrimSuffix(text, ":")) || gpus(text+"1"))
	})
	take("gpus-per-node", func(v string) bool { return gpus(v) })
	take("gpus", func(v string) bool { return nodes == 1 && gpus(v) })          // over more nodes they need not spread evenly
	take("gpus-per-task", func(v string) bool { return tasks == 1 && gpus(v) }) // with more tasks it also hides GPUs from each
	count("cpus-per-task", &r.CPUs, tasks)
	if tasks == 1 {
		count("cpus-per-gpu", &r.CPUs, r.GPUs)
	}
	size("mem", 1)
	size("mem-per-gpu", r.GPUs)
	if !has("exclusive") && !has("cpus-per-gpu") {
		size("mem-per-cpu", max(r.CPUs, tasks))
	}
	return r, left
}

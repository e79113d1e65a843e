package pbs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gsub/internal/input"
	"gsub/scheduler"
	"gsub/scheduler/internal/directive"
)

const prefix = "#PBS"

func array(tasks, maxParallel int) string {
	return strings.TrimSuffix(fmt.Sprintf("1-%d%%%d", tasks, maxParallel), "%0")
}

// parse names an option by its flag, or by its resource or attribute.
func parse(words []string) ([]directive.Option, error) {
	flag, value := words[0][1:2], strings.TrimSpace(words[0][2:]+" "+strings.Join(words[1:], " "))
	if flag != "l" && flag != "W" {
		return []directive.Option{{Name: flag, Flag: flag, Value: value, Words: slices.DeleteFunc([]string{"-" + flag, value}, func(w string) bool { return w == "" })}}, nil
	}
	var options []directive.Option
	for item := range strings.SplitSeq(strings.ReplaceAll(value, " ", ""), ",") {
		name, amount, _ := strings.Cut(item, "=")
		if last := len(options) - 1; flag == "W" && last >= 0 && amount == "" { // depend=a:1,b:2
			options[last].Words[1] += "," + item
		} else {
			options = append(options, directive.Option{Name: name, Flag: flag, Value: amount, Words: []string{"-" + flag, item}})
		}
	}
	return options, nil
}

func owned(o directive.Option) bool {
	return slices.Contains([]string{"o", "e", "J", "S", "I", "C", "z", "block"}, o.Name)
}

// Header implements scheduler.Scheduler.
func (s *Scheduler) Header(r scheduler.Request) (scheduler.Header, error) {
	raw, err := directive.Raw(r, prefix, parse, owned)
	if err = errors.Join(err, directive.CheckNames(r)); err != nil {
		return scheduler.Header{}, err
	}
	var generated []directive.Option
	add := func(wanted bool, flag, value string) {
		if more, _ := parse([]string{flag, value}); wanted {
			generated = append(generated, more...)
		}
	}
	tasks := min(r.Tasks, cmp.Or(r.MaxArray, s.facts.MaxArray, 10_000))
	add(true, "-N", directive.JobName(r.Name))
	add(true, "-S", "/bin/bash")
	add(r.Queue != "", "-q", r.Queue)
	add(r.Account != "", "-A", r.Account)
	// PBS refuses a chunk beside amounts for the whole job.
	add(!slices.ContainsFunc(raw, func(o directive.Option) bool { return slices.Contains(wholeJob, o.Name) }), "-l", s.chunk(r))
	add(r.Nodes > 1, "-l", "place=scatter")
	add(r.Time > 0, "-l", "walltime="+directive.Clock(r.Time))
	add(tasks > 1, "-J", array(tasks, r.MaxParallel))
	add(true, "-j", "oe")
	add(true, "-r", map[bool]string{true: "y", false: "n"}[r.Rerun || tasks > 1]) // an array must be
	omit := directive.Omitted(r)
	options := directive.Merge(generated, raw, omit)
	if r.Label != "" { // with the user's own, since a second -v replaces the first
		own, _ := directive.Find(options, "v")
		label, _ := parse([]string{"-v", strings.TrimPrefix(own.Value+",GSUB_NEEDS="+r.Label, ",")})
		options = directive.Merge(options, label, nil)
	}
	_, rawTime := directive.Find(raw, "walltime")
	h := scheduler.Header{Scheduler: scheduler.PBS, Lines: directive.Lines(prefix, options), RawTime: rawTime || slices.Contains(omit, "walltime")}
	h.Asked, _ = s.read(options)
	h.Asked.Nodes, h.Asked.Tasks, h.Asked.MaxParallel = cmp.Or(h.Asked.Nodes, r.Nodes), tasks, r.MaxParallel
	if !h.RawTime {
		h.Limit = r.Time
	}
	return h, nil
}

var wholeJob = []string{"nodes", "ncpus", "ngpus", "mem"}

func (s *Scheduler) chunk(r scheduler.Request) string {
	text := fmt.Sprint("select=", max(r.Nodes, 1))
	add := func(wanted bool, name, value string) {
		if wanted && !slices.Contains(directive.Omitted(r), name) {
			text += ":" + name + "=" + value
		}
	}
	add(r.CPUs > 0 || r.Ranks > 1, "ncpus", fmt.Sprint(max(r.CPUs, r.Ranks)))
	add(r.Ranks > 1, "mpiprocs", fmt.Sprint(r.Ranks))
	add(r.GPUs > 0, "ngpus", fmt.Sprint(r.GPUs))
	add(r.Memory > 0, "mem", strings.ToLower(input.SizeText(r.Memory))+"b")
	add(r.GPUType != "", cmp.Or(s.facts.GPUType, "gpu_type"), directive.Spelling(r.GPUType, s.facts.Queues))
	return text
}

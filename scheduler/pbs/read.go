package pbs

import (
	"cmp"
	"slices"
	"strings"

	"gsub/scheduler"
	"gsub/scheduler/internal/directive"
)

// Read implements scheduler.Reader.
func (s *Scheduler) Read(lines []string) (scheduler.Reading, error) {
	options, err := directive.Parse(lines, prefix, parse)
	r, rest := s.read(options)
	if !slices.ContainsFunc(options, func(o directive.Option) bool { return o.Name == "select" || forWholeJob(o) }) {
		r.Omit = []string{"select"} // the queue's default may be another
	} else if place, _ := directive.Find(options, "place"); r.Nodes > 1 && !arrangement.MatchString(place.Value) {
		r.Omit = []string{"place"}
	}
	reading, arrayErr := directive.Reading(r, rest, prefix, func(o directive.Option) bool { return owned(o) || o.Name == "j" || o.Name == "V" }, directive.Array{Options: []string{"J", "t"}})
	return reading, cmp.Or(err, arrayErr)
}

// read works out what options ask of each node, and returns those that it did not put into the request.
func (s *Scheduler) read(options []directive.Option) (r scheduler.Request, rest []directive.Option) {
	left := directive.Unread(slices.Clone(options))
	for name, to := range map[string]*string{"N": &r.Name, "q": &r.Queue, "A": &r.Account} {
		left.Take(name, func(v string) bool { *to = v; return true })
	}
	left.Take("walltime", func(v string) bool { r.Time = directive.ReadClock(v); return r.Time > 0 })
	chunk := func(text string) bool { // of one kind, and with nothing else in it
		count, items, _ := strings.Cut(text, ":")
		if strings.Contains(count, "=") {
			count, items = "1", text
		}
		r.Nodes = directive.Count(count)
		whole := r.Nodes > 0 && !strings.Contains(text, "+")
		for item := range strings.FieldsFuncSeq(items, func(c rune) bool { return c == ':' }) {
			name, value, _ := strings.Cut(item, "=")
			switch n := directive.Count(value); name {
			case "ncpus":
				r.CPUs, whole = n, whole && n > 0
			case "ppn":
				r.CPUs, r.Ranks, whole = n, n, whole && n > 0
			case "mpiprocs":
				r.Ranks = n
			case "ngpus", "gpus":
				r.GPUs = n
			case "mem":
				r.Memory = directive.ReadSize(value, "")
				whole = whole && r.Memory > 0
			case cmp.Or(s.facts.GPUType, "gpu_type"):
				r.GPUType = value
			default:
				whole = false
			}
		}
		if strings.Contains(text, "+") {
			r.Nodes, r.CPUs, r.Ranks, r.GPUs, r.Memory, r.GPUType = 0, 0, 0, 0, 0, ""
		}
		return whole && r.Ranks <= max(r.CPUs, 1) && (r.GPUType == "" || r.GPUs > 0)
	}
	left.Take("select", chunk)
	if _, total := directive.Find(left, "mem"); !total {
		left.Take("nodes", chunk)
	}
	if r.Nodes > 1 {
		left.Take("place", func(v string) bool { return v == "scatter" })
	}
	return r, left
}

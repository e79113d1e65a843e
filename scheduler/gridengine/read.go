package gridengine

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"gsub/scheduler"
	"gsub/scheduler/internal/directive"
)

// usual stands for a cluster that cannot be asked: the names and the arithmetic that most sites have.
func usual(options []directive.Option) Facts {
	var f Facts
	for _, o := range options {
		switch name, _, _ := strings.Cut(o.Value, " "); {
		case slices.Contains(memoryByRank, o.Name), o.Name == "h_vmem", o.Name == "mem_per_core":
			f.Complexes = append(f.Complexes, Complex{Name: o.Name, Type: "MEMORY", Consumable: "YES"})
		case slices.Contains([]string{"gpu", "gpus", "ngpus", "gpu_card"}, o.Name):
			f.Complexes = append(f.Complexes, Complex{Name: o.Name, Type: "INT", Consumable: map[bool]string{true: "YES", false: "JOB"}[strings.Contains(o.Value, ".")]})
		case o.Name == "gpu_type":
			f.Complexes = append(f.Complexes, Complex{Name: o.Name, Type: "STRING"})
		case o.Name == "pe" && slices.Contains(peByRank, name):
			f.PEs = append(f.PEs, PE{Name: name, Rule: oneNode, Queues: []string{"*"}})
		case o.Name == "P":
			f.Projects = []string{o.Value}
		}
	}
	return f
}

// Read implements scheduler.Reader. It takes only what Header would write the same way again.
func (s *Scheduler) Read(lines []string) (scheduler.Reading, error) {
	options, err := directive.Parse(lines, prefix, parse)
	facts, left := s.facts, directive.Unread(slices.Clone(options))
	var wishes []directive.Option // with a soft request, all of its kind stay as they are, since their order counts
	var queues []string
	_, soft := directive.Find(options, "soft")
	left = slices.DeleteFunc(left, func(o directive.Option) bool {
		isWish := soft && slices.Contains([]string{"-soft", "-hard", "-q", "-l"}, o.Words[0])
		if isWish {
			wishes = append(wishes, o)
		} else if o.Words[0] == "-q" {
			queues = append(queues, o.Value)
		}
		return isWish || o.Words[0] == "-q"
	})
	guessed := len(facts.Complexes) == 0
	if guessed {
		facts = usual(options)
	}
	c, stated := facts.Choices(), s.config
	r := scheduler.Request{Queue: strings.Join(queues, ",")}
	for name, to := range map[string]*string{"N": &r.Name, cmp.Or(stated.Account, c.Account)[1:]: &r.Account} {
		left.Take(name, func(v string) bool { *to = v; return true })
	}
	left.Take("h_rt", func(v string) bool { r.Time = directive.ReadClock(v); return r.Time > 0 })
	slots := 1 // on each node; 0 if that is not known
	left.Take("pe", func(v string) bool {
		name, count, _ := strings.Cut(v, " ")
		pe := PE{}
		if i := slices.IndexFunc(facts.PEs, func(pe PE) bool { return pe.Name == name }); i >= 0 {
			pe = facts.PEs[i]
		}
		total, each := directive.Count(count), directive.Count(pe.Rule)
		if slots = 0; pe.Rule == oneNode || name == stated.PE {
			slots = total
		} else if each > 0 && total%each == 0 {
			slots, r.Nodes = each, total/each
		}
		r.CPUs = slots
		own, _ := choose(stated.PE, facts.peCandidates(r.Queue), "", "", "")
		return slots > 1 && (name == own || guessed)
	})
	times := func(per string) int {
		if per == "slot" {
			return slots
		}
		return 1
	}
	left.Take(cmp.Or(stated.GPU, c.GPU), func(v string) bool {
		each, _ := strconv.ParseFloat(v, 64)
		total := each * float64(times(cmp.Or(stated.GPUPer, c.GPUPer)))
		if math.Abs(total-math.Round(total)) < 0.01 && total > 0 && total < 1000 {
			r.GPUs = int(math.Round(total))
		}
		return r.GPUs > 0
	})
	left.Take(cmp.Or(stated.GPUType, c.GPUType), func(v string) bool {
		if r.GPUs > 0 {
			r.GPUType = v
		}
		return r.GPUs > 0
	})
	left.Take(cmp.Or(stated.Memory, c.Memory), func(v string) bool {
		r.Memory = readSize(v) * int64(times(cmp.Or(stated.MemoryPer, c.MemoryPer)))
		return r.Memory > 0
	})
	reading, arrayErr := directive.Reading(r, append(left, wishes...), prefix, func(o directive.Option) bool {
		return owned(o) || slices.Contains([]string{"j", "cwd", "V", "tc"}, o.Name)
	}, directive.Array{Options: []string{"t"}, Variables: [3]string{"SGE_TASK_FIRST", "SGE_TASK_LAST", "SGE_TASK_STEPSIZE"}})
	limit, _ := directive.Find(options, "tc")
	if reading.MaxParallel = directive.Count(limit.Value); guessed && slots > 1 && r.Memory+int64(r.GPUs) > 0 {
		reading.Doubt = "with no Grid Engine to ask, memory is taken to count for each slot and whole GPUs for the job; check memory and gpus"
	}
	return reading, cmp.Or(err, arrayErr)
}

// readSize reads MiB. Grid Engine's small letters stand for powers of 1000.
func readSize(text string) int64 {
	if unit := strings.IndexAny(text, "kmgt"); unit > 0 && unit == len(text)-1 {
		n, _ := strconv.ParseFloat(text[:unit], 64)
		return int64(min(math.Ceil(n*math.Pow(1000, float64(strings.Index(" kmgt", text[unit:])))/(1<<20)), 1<<40))
	}
	return directive.ReadSize(text, "")
}

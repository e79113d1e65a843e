package gridengine

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"gsub/scheduler/internal/directive"
)

// Sites name complexes as they like, so each is told by its type and by what it cannot be.
var (
	gpuName      = regexp.MustCompile(`(?i)gpu|cuda|nvidia|tesla|accel|card`)
	notGPUCount  = regexp.MustCompile(`(?i)^slots$|mem|ram\b|lic|core|cpu|thread|disk|scratch|tmp`)
	gpuTypeName  = regexp.MustCompile(`(?i)type|model|name|kind`)
	notMemory    = regexp.MustCompile(`(?i)gpu|cuda|vram|tmp|temp|scratch|disk|local|ssd|nvme|fsize|stack|^[hs]_core$|swap`)
	memoryByRank = []string{"m_mem_free", "mem", "mem_free", "virtual_free", "h_rss"}
	peByRank     = []string{"smp", "omp", "openmp", "shm", "threaded", "shared"}
)

func (f Facts) complexes(keep func(Complex) bool) []string {
	var names []string
	for _, c := range f.Complexes {
		if keep(c) {
			names = append(names, c.Name)
		}
	}
	return names
}

// prefer narrows names to those that match, unless none does.
func prefer(names []string, match func(string) bool) []string {
	if kept := slices.DeleteFunc(slices.Clone(names), func(n string) bool { return !match(n) }); len(kept) > 0 {
		return kept
	}
	return names
}

// ranked narrows names to the first of ranking that is among them, unless none is.
func ranked(names, ranking []string) []string {
	for _, name := range ranking {
		if slices.Contains(names, name) {
			return []string{name}
		}
	}
	return names
}

func (f Facts) complex(name string) Complex {
	if i := slices.IndexFunc(f.Complexes, func(c Complex) bool { return c.Name == name }); i >= 0 {
		return f.Complexes[i]
	}
	return Complex{}
}

func (f Facts) onNodes(name string) bool { return f.complex(name).OnNodes }

func (f Facts) gpuCandidates() []string {
	names := f.complexes(func(c Complex) bool {
		counts := c.Consumable != "NO" && slices.Contains([]string{"INT", "DOUBLE", "RSMAP"}, c.Type)
		return counts && !notGPUCount.MatchString(c.Name) && (c.OnNodes || gpuName.MatchString(c.Name))
	})
	return prefer(prefer(names, gpuName.MatchString), f.onNodes)
}

func (f Facts) gpuTypeCandidates() []string {
	return prefer(f.complexes(func(c Complex) bool {
		return strings.HasSuffix(c.Type, "STRING") && gpuName.MatchString(c.Name) && gpuTypeName.MatchString(c.Name)
	}), f.onNodes)
}

func (f Facts) memoryCandidates() []string {
	names := f.complexes(func(c Complex) bool {
		return c.Type == "MEMORY" && c.Consumable != "NO" && !notMemory.MatchString(c.Name)
	})
	if len(names) == 0 {
		// Nothing is reserved here, but this still picks a host with enough.
		return f.complexes(func(c Complex) bool { return c.Name == "mem_free" })
	}
	// h_vmem caps address space, which breaks CUDA, so it is the last resort.
	names = prefer(prefer(names, f.onNodes), func(n string) bool { return !strings.HasSuffix(n, "_vmem") })
	return ranked(names, append(slices.Clone(memoryByRank), "h_vmem"))
}

// peCandidates lists the single-node environments that serve the queues asked for.
func (f Facts) peCandidates(queues string) []string {
	var names []string
	for _, pe := range f.PEs {
		if pe.Rule == oneNode && pe.serves(queues) {
			names = append(names, pe.Name)
		}
	}
	return ranked(names, peByRank)
}

func asksFor(queues, name string) bool {
	return slices.ContainsFunc(strings.Split(queues, ","), func(pattern string) bool {
		pattern, _, _ = strings.Cut(pattern, "@")
		match, _ := path.Match(pattern, name)
		return match
	})
}

// choose returns what the site states, else the only candidate. "none" gives an empty name.
func choose(stated string, candidates []string, field, setting, what string) (string, error) {
	switch {
	case stated == "none":
		return "", nil
	case stated != "":
		return stated, nil
	case len(candidates) == 1:
		return candidates[0], nil
	}
	found := "found none"
	if len(candidates) > 1 {
		found = "it could be " + strings.Join(candidates, " or ")
	}
	return "", directive.Refuse(field, fmt.Sprintf("cannot tell %s (%s); say which with `gsub site set gridengine.%s NAME`, or give none as NAME to ask for none",
		what, found, setting))
}

// perSlot reports whether Grid Engine multiplies a request for the complex by the job's slots.
func (f Facts) perSlot(stated, name, field, setting string) (bool, error) {
	if c := f.complex(name); stated != "" || c.Name != "" {
		return stated == "slot" || stated == "" && c.Consumable == "YES", nil
	}
	return false, directive.Refuse(field, fmt.Sprintf("cannot tell whether %s counts per slot or per job; say which with `gsub site set gridengine.%s slot` (or job)", name, setting))
}

// Choices returns the settings that follow from the facts alone. One that does not is empty.
func (f Facts) Choices() Config {
	only := func(candidates []string) string {
		name, _ := choose("", candidates, "", "", "")
		return name
	}
	per := func(name string) string {
		return map[string]string{"YES": "slot", "JOB": "job", "HOST": "job", "NO": "job"}[f.complex(name).Consumable]
	}
	c := Config{GPU: only(f.gpuCandidates()), GPUType: only(f.gpuTypeCandidates()), Memory: only(f.memoryCandidates()), PE: only(f.peCandidates("")), Account: "-A"}
	if c.GPUPer, c.MemoryPer = per(c.GPU), per(c.Memory); len(f.Projects) > 0 {
		c.Account = "-P"
	}
	return c
}

package gridengine

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gsub/scheduler/internal/directive"
)

// addNodes asks for a parallel environment that spreads the job over just its nodes. Only a fixed number
// of slots for each host is sure to. The other rules are taken, with a warning, where they do on an idle cluster.
func (b *request) addNodes() error {
	queues := b.header.Asked.Queue
	hosts, whole := 0, 0
	for _, q := range b.facts.Queues {
		if queues == "" || asksFor(queues, q.Name) {
			count := 0
			for _, n := range q.Nodes {
				count, whole = count+n.Count, max(whole, n.CPUs)
			}
			hosts = max(hosts, count)
		}
	}
	var sure, likely []PE
	var found []string
	for _, pe := range b.facts.PEs {
		stated := pe.Name == b.config.NodesPE
		if !stated && (b.config.NodesPE != "" || !pe.serves(queues) || pe.Rule == oneNode) {
			continue
		}
		found = append(found, fmt.Sprintf("%s has the rule %s", pe.Name, pe.Rule))
		switch each := directive.Count(pe.Rule); {
		case pe.Loose && b.Ranks > 0 && !stated:
			found[len(found)-1] += ", and starts no tasks"
		case each > 0 && each >= b.CPUs:
			sure = append(sure, pe)
		case each == 0 && (stated || b.slots == whole || pe.Rule == "$round_robin" && (b.slots == 1 || hosts == b.Nodes)):
			likely = append(likely, pe)
		}
	}
	name := b.config.NodesPE
	switch {
	case len(sure) > 0:
		// The fewest cores that are enough for the ranks, else the most.
		spare := func(pe PE) int { return cmp.Or(max(b.slots-directive.Count(pe.Rule), 0)<<20, directive.Count(pe.Rule)) }
		best := slices.MinFunc(sure, func(a, b PE) int { return spare(a) - spare(b) })
		name, b.slots = best.Name, directive.Count(best.Rule)
	case len(likely) > 0:
		if name = likely[0].Name; b.config.NodesPE == "" {
			b.header.Warnings = append(b.header.Warnings, fmt.Sprintf("parallel environment %s has the rule %s, so a busy cluster may not give just %d nodes; the job then stops at once and says so",
				name, likely[0].Rule, b.Nodes))
		}
	case name == "" || len(found) > 0:
		return directive.Refuse("nodes", fmt.Sprintf("no parallel environment gives %d nodes with %d cores each (%s); change cpus, ask the administrator for one with a fixed allocation_rule, "+
			"or name one with `gsub site set gridengine.nodes_pe NAME`", b.Nodes, b.slots, cmp.Or(strings.Join(found, "; "), "none spans nodes")))
	}
	b.header.Asked.CPUs = b.slots
	b.add(option("pe", name, strconv.Itoa(b.slots*b.Nodes)))
	return nil
}

package gridengine

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gsub/scheduler"
	"gsub/scheduler/internal/directive"
)

type offer struct {
	Name  string `xml:"name,attr"`
	Level string `xml:"type,attr"` // g, h or q for who offers it, then c for what is left of a consumable
	Value string `xml:",chardata"`
}

// instance is one queue on one host, with what it has left and the jobs that use the rest.
type instance struct {
	Name   string  `xml:"name"`
	Type   string  `xml:"qtype"`
	State  string  `xml:"state"`
	Slots  int     `xml:"slots_total"`
	Offers []offer `xml:"resource"`
	Jobs   []struct {
		ID       string  `xml:"JB_job_number"`
		Slots    int     `xml:"slots"`
		Requests []offer `xml:"hard_request"`
	} `xml:"job_list"`
}

func (i instance) offers(names ...string) offer {
	for _, name := range names {
		if at := slices.IndexFunc(i.Offers, func(o offer) bool { return o.Name == name }); at >= 0 {
			return i.Offers[at]
		}
	}
	return offer{}
}

// amount reads a count, or a size in MiB. A map of devices lists their ids after its count.
func (f Facts) amount(o offer) float64 {
	if f.complex(o.Name).Type == "MEMORY" {
		return float64(directive.ReadSize(o.Value, ""))
	}
	count, _, _ := strings.Cut(o.Value, "(")
	n, _ := strconv.ParseFloat(strings.TrimSpace(count), 64)
	return n
}

// readOffers notes which complexes the queues' hosts offer, and so the queues' nodes and limits.
func (f *Facts) readOffers(text string) error {
	var reply struct {
		Instances []instance `xml:"queue_info>Queue-List"`
	}
	if err := xml.Unmarshal([]byte(text), &reply); err != nil {
		return fmt.Errorf("qstat -F printed %.200q, which is not a list of queues", text)
	}
	onNodes, used := map[string]bool{}, map[[2]string]float64{}
	for _, i := range reply.Instances {
		_, host, _ := strings.Cut(i.Name, "@")
		for _, o := range i.Offers {
			onNodes[o.Name] = onNodes[o.Name] || !strings.HasPrefix(o.Level, "g")
		}
		for _, job := range i.Jobs {
			for _, request := range job.Requests {
				times := map[string]int{"YES": job.Slots, "JOB": 1, "HOST": 1}[f.complex(request.Name).Consumable]
				used[[2]string{host, request.Name}] += f.amount(request) * float64(times)
			}
		}
	}
	for i, c := range f.Complexes {
		f.Complexes[i].OnNodes = onNodes[c.Name]
	}
	counts, models := f.gpuCandidates(), f.gpuTypeCandidates()
	memory := append(slices.DeleteFunc(f.memoryCandidates(), func(name string) bool { return f.complex(name).Consumable == "NO" }), "mem_total")
	for _, i := range reply.Instances {
		name, host, _ := strings.Cut(i.Name, "@")
		total := func(o offer) float64 { return math.Round(f.amount(o) + used[[2]string{host, o.Name}]) }
		n := scheduler.Nodes{Count: 1, CPUs: i.Slots, Memory: int64(total(i.offers(memory...)))}
		if gpus, model := i.offers(counts...), i.offers(models...).Value; total(gpus) > 0 {
			n.GPUs, n.FreeGPUs = map[string]int{model: int(total(gpus))}, map[string]int{model: int(max(f.amount(gpus), 0) + 0.001)}
		}
		if strings.ContainsAny(i.State, "dDuEco") {
			n.Down, n.FreeGPUs = 1, nil
		}
		f.addNode(name, i, n)
	}
	slices.SortFunc(f.Queues, func(a, b scheduler.Queue) int { return cmp.Compare(a.Name, b.Name) })
	return nil
}

// addNode gives a queue the widest limits of any of its hosts.
func (f *Facts) addNode(name string, i instance, n scheduler.Nodes) {
	limit, space := directive.ReadClock(i.offers("h_rt").Value), int64(0)
	if o := i.offers("h_vmem"); o.Level == "qf" {
		space = directive.ReadSize(o.Value, "")
	}
	at := slices.IndexFunc(f.Queues, func(q scheduler.Queue) bool { return q.Name == name })
	if at < 0 {
		at, f.Queues = len(f.Queues), append(f.Queues, scheduler.Queue{
			Name: name, Interactive: strings.Contains(i.Type, "I") && !strings.Contains(i.Type, "B"), Closed: true, MaxTime: limit, AddressSpace: space,
		})
	}
	q := &f.Queues[at]
	if q.MaxTime != 0 && (limit == 0 || limit > q.MaxTime) {
		q.MaxTime = limit
	}
	if q.AddressSpace != 0 && (space == 0 || space > q.AddressSpace) {
		q.AddressSpace = space
	}
	q.Closed = q.Closed && strings.ContainsAny(i.State, "dD")
	q.Add(n)
}

package gridengine

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gsub/internal/proc"
	"gsub/scheduler"
)

// Facts is what a cluster tells of itself.
type Facts struct {
	Name      string
	Queues    []scheduler.Queue
	Complexes []Complex
	PEs       []PE
	Projects  bool // the cluster has projects, so an account is given with -P
}

// Complex is a resource that jobs can request.
type Complex struct {
	Name       string
	Type       string // INT, RSMAP, MEMORY, RESTRING, ...
	Consumable string // YES (per slot), JOB, HOST or NO
	OnNodes    bool   // hosts or queues offer it, unlike a licence
}

// PE is a parallel environment that keeps a job on one node.
type PE struct {
	Name   string
	Queues []string
}

// Detect asks the cluster for its complexes, queues and single-node parallel environments.
func Detect(ctx context.Context, run func(*exec.Cmd) error) (Facts, error) {
	var facts Facts
	var complexes, offers string
	var errs [3]error
	var calls sync.WaitGroup
	calls.Go(func() { complexes, errs[0] = query(ctx, run, "qconf", "-sc") })
	calls.Go(func() { offers, errs[1] = query(ctx, run, "qstat", "-F", "-xml", "-s", "z") })
	calls.Go(func() { facts.PEs, errs[2] = detectPEs(ctx, run) })
	calls.Go(func() {
		_, err := query(ctx, run, "qconf", "-sprjl")
		facts.Projects = err == nil
	})
	calls.Wait()
	if errs[0] != nil {
		return Facts{}, errs[0] // the others say the same
	} else if err := errors.Join(errs[1:]...); err != nil {
		return Facts{}, err
	}
	for _, line := range proc.Lines(complexes) {
		if f := strings.Fields(line); len(f) >= 6 && line[0] != '#' && f[4] != "NO" {
			facts.Complexes = append(facts.Complexes, Complex{Name: f[0], Type: f[2], Consumable: f[5]})
		}
	}
	name, _ := os.ReadFile(filepath.Join(os.Getenv("SGE_ROOT"), os.Getenv("SGE_CELL"), "common/cluster_name"))
	facts.Name = strings.TrimSpace(string(name))
	return facts, facts.readOffers(offers)
}

// readOffers notes which complexes the queues' hosts offer, and so which queues have which GPUs.
func (f *Facts) readOffers(text string) error {
	var reply struct {
		Instances []struct {
			Name      string `xml:"name"`
			Type      string `xml:"qtype"`
			Resources []struct {
				Name  string `xml:"name,attr"`
				Level string `xml:"type,attr"`
				Value string `xml:",chardata"`
			} `xml:"resource"`
		} `xml:"queue_info>Queue-List"`
	}
	if err := xml.Unmarshal([]byte(text), &reply); err != nil {
		return fmt.Errorf("qstat -F printed %.200q, which is not a list of queues", text)
	}
	onNodes := map[string]bool{}
	for _, instance := range reply.Instances {
		for _, r := range instance.Resources {
			onNodes[r.Name] = onNodes[r.Name] || !strings.HasPrefix(r.Level, "g")
		}
	}
	for i, c := range f.Complexes {
		f.Complexes[i].OnNodes = onNodes[c.Name]
	}
	counts, models := f.gpuCandidates(), f.gpuTypeCandidates()
	for _, instance := range reply.Instances {
		name, _, _ := strings.Cut(instance.Name, "@")
		i := slices.IndexFunc(f.Queues, func(q scheduler.Queue) bool { return q.Name == name })
		if i < 0 {
			i = len(f.Queues)
			f.Queues = append(f.Queues, scheduler.Queue{Name: name, Interactive: strings.Contains(instance.Type, "I") && !strings.Contains(instance.Type, "B")})
		}
		q := &f.Queues[i]
		for _, r := range instance.Resources {
			q.HasGPUs = q.HasGPUs || slices.Contains(counts, r.Name)
			if slices.Contains(models, r.Name) && !slices.Contains(q.GPUTypes, r.Value) {
				q.GPUTypes = append(q.GPUTypes, r.Value)
			}
		}
	}
	return nil
}

var (
	queueStart = regexp.MustCompile(`(?m)^qname\s+`)
	listed     = regexp.MustCompile(`[^\s,=\[\]]+`)
)

func detectPEs(ctx context.Context, run proc.Runner) ([]PE, error) {
	names, err := query(ctx, run, "qconf", "-sql")
	if err != nil {
		return nil, err
	}
	queues, err := query(ctx, run, "qconf", "-sq", strings.Join(proc.Lines(names), ","))
	if err != nil {
		return nil, err
	}
	offered := map[string][]string{}
	for _, text := range queueStart.Split(queues, -1)[1:] {
		queue := fields("qname " + text)
		for _, pe := range listed.FindAllString(queue["pe_list"], -1) {
			offered[pe] = append(offered[pe], queue["qname"])
		}
	}
	all, _ := query(ctx, run, "qconf", "-spl") // fails where there is none
	var pes []PE
	for _, name := range proc.Lines(all) {
		if offered[name] == nil {
			continue
		}
		text, err := query(ctx, run, "qconf", "-sp", name)
		if err != nil {
			return nil, err
		}
		if fields(text)["allocation_rule"] == "$pe_slots" {
			pes = append(pes, PE{Name: name, Queues: offered[name]})
		}
	}
	return pes, nil
}

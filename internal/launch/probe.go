package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gsub/internal/files"
	"gsub/internal/gpu"
	"gsub/internal/input"
	"gsub/internal/job"
	"gsub/internal/plan"
	"gsub/internal/proc"
	"gsub/internal/runs"
	"gsub/internal/site"
	"gsub/scheduler"
	"gsub/scripts"
)

// Findings is what a probe saw on one queue's node.
type Findings struct {
	Queue      string   `json:"queue"`
	Arch       string   `json:"arch"`
	Glibc      string   `json:"glibc"`
	GPU        []string `json:"gpu"`
	Compute    []string `json:"compute"`
	Driver     string   `json:"driver"`
	HomeShared bool     `json:"home_shared"`
	File       string   `json:"file"` // where they are saved
}

const probedComment = "# What `gsub site probe` found. It rewrites these values; site.toml, one folder up, overrides them.\n"

// Probe runs a tiny job on each queue and saves what it finds. With no queues named it takes those
// that have GPUs, else the default. Sets are KEY=VALUE for the job, for sites that need an account.
func (s *Session) Probe(ctx context.Context, queues, sets []string) ([]Findings, error) {
	work, err := s.Work()
	if err != nil {
		return nil, err
	}
	if err := s.detect(ctx, true); err != nil {
		return nil, err
	}
	hasGPUs := map[string]bool{}
	named := len(queues) > 0
	for _, q := range s.cluster.Queues() {
		if hasGPUs[q.Name] = q.HasGPUs; q.HasGPUs && !q.Interactive && !named {
			queues = append(queues, q.Name)
		}
	}
	if len(queues) == 0 {
		queues = []string{""}
	}
	// A file that only the login host's home has shows whether nodes see that home.
	saved := s.Layers.ProbedFile(s.cluster.Name())
	if err := site.Set(saved, probedComment); err != nil {
		return nil, err
	}

	var errs []error
	submitted := map[string]*runs.Run{}
	for _, queue := range queues {
		text := fmt.Sprintf("name = \"probe\"\ncommand = %s\n[resources]\nqueue = %s\ntime = \"5m\"\n", input.Quote(scripts.Probe(saved)), input.Quote(queue))
		if hasGPUs[queue] {
			text += "gpus = 1\n"
		}
		if r, err := s.submitText(ctx, text, work.Root(), sets); err != nil {
			errs = append(errs, fmt.Errorf("probing %s: %w", cmp.Or(queue, "the default queue"), err))
		} else {
			submitted[queue] = r
			s.Say(fmt.Sprintf("probing %s with run %s", cmp.Or(queue, "the default queue"), r.ID))
		}
	}
	var all []Findings
	for _, queue := range queues {
		if r := submitted[queue]; r != nil {
			found, err := s.await(ctx, r)
			if found.Queue, found.File = cmp.Or(queue, "*"), saved; err == nil {
				all = append(all, found)
				err = site.Set(saved, probedComment, settings(all)...)
			}
			errs = append(errs, err)
		}
	}
	return all, errors.Join(errs...)
}

// submitText submits a job that has no file and no toolchain, to run in dir.
func (s *Session) submitText(ctx context.Context, text, dir string, sets []string) (*runs.Run, error) {
	parsed, err := job.FromText("probe", text, sets).For("")
	if err != nil {
		return nil, err
	}
	j := &Job{Plan: plan.Plan{Job: parsed}, Project: files.Real(dir), Text: text}
	header, err := s.header(j, "")
	if err != nil {
		return nil, err
	}
	j.Script = j.Plan.Script(header, "")
	return s.Submit(ctx, j)
}

func (s *Session) await(ctx context.Context, r *runs.Run) (Findings, error) {
	status, err := s.Tracker().Wait(ctx, r, nil, func(runs.Status) {})
	if err != nil || status.Live {
		_, _ = s.Tracker().Cancel(context.WithoutCancel(ctx), r) // nobody would read its findings
	}
	text, _ := os.ReadFile(filepath.Join(status.Out, "facts"))
	lines := proc.Lines(string(text))
	if err != nil || status.State != scheduler.Succeeded || len(lines) < 3 {
		return Findings{}, cmp.Or(err, fmt.Errorf("the probe %s gave no findings: %s", r.ID, cmp.Or(status.Reason, "see "+status.Log)))
	}
	found := Findings{Arch: lines[0], HomeShared: lines[2] == "shared", GPU: []string{}, Compute: []string{}}
	if glibc, known := strings.CutPrefix(lines[1], "glibc "); known {
		found.Glibc = glibc
	}
	for _, d := range gpu.ParseDevices(string(text)) {
		if found.Driver = d.Driver; !slices.Contains(found.GPU, d.Model) {
			found.GPU = append(found.GPU, d.Model)
		}
		if d.Capability != "" && !slices.Contains(found.Compute, d.Capability) {
			found.Compute = append(found.Compute, d.Capability)
		}
	}
	return found, nil
}

// settings returns the latest findings as keys of a site file. Home counts as shared only if every node saw it.
func settings(all []Findings) [][2]string {
	list := func(items []string) string {
		var quoted []string
		for _, item := range items {
			quoted = append(quoted, input.Quote(item))
		}
		return "[" + strings.Join(quoted, ", ") + "]"
	}
	f := all[len(all)-1]
	var pairs [][2]string
	if home := os.Getenv("HOME"); files.Within(files.Real(f.File), files.Real(home)) {
		pairs = [][2]string{{"shared", list([]string{home})}, {"hidden", "[]"}}
		if slices.ContainsFunc(all, func(f Findings) bool { return !f.HomeShared }) {
			pairs[0][1], pairs[1][1] = pairs[1][1], pairs[0][1]
		}
	}
	for _, pair := range [][2]string{
		{"arch", input.Quote(f.Arch)}, {"glibc", input.Quote(f.Glibc)}, {"gpu", list(f.GPU)}, {"compute", list(f.Compute)}, {"driver", input.Quote(f.Driver)},
	} {
		if len(pair[1]) > 2 {
			pairs = append(pairs, [2]string{input.Dotted("queues", f.Queue, pair[0]), pair[1]})
		}
	}
	return pairs
}

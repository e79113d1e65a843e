package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"gsub/env"
	"gsub/internal/runs"
	"gsub/internal/site"
	"gsub/internal/workdir"
	"gsub/scheduler"
)

// Needed returns the toolchains that queued and running jobs need, each with one such job.
// It fails if a scheduler does not answer, since nothing is then known to be free.
func (s *Session) Needed(ctx context.Context, work workdir.Dir) (map[string]string, error) {
	store, needed, recorded := runs.Store(work.Root("runs")), map[string]string{}, map[string]bool{}
	all := slices.Collect(store.All)
	for i, status := range s.Tracker().Statuses(ctx, all) {
		if status.Live {
			needed[all[i].Toolchain], recorded[status.Scheduler+status.SchedulerID] = "run "+status.ID, true
		}
	}
	for _, id := range store.Unrecorded() {
		needed[id] = "a script on this machine"
	}
	// Scripts that were submitted without gsub carry their toolchain as a label.
	for _, name := range []string{scheduler.Slurm, scheduler.GridEngine} {
		if !s.mayUse(ctx, name) {
			continue
		}
		jobs, err := s.scheduler(name).Jobs(ctx, nil)
		for _, job := range jobs {
			if err != nil || job.State.Ended() || recorded[name+job.ID] {
				continue
			}
			if job.Dir == "" {
				if job, err = s.scheduler(name).Describe(ctx, job.ID); errors.Is(err, scheduler.ErrNoJob) {
					err = nil
				}
			}
			needed[job.Label] = "job " + job.ID
		}
		if err != nil {
			return nil, fmt.Errorf("cannot tell what queued jobs need: %w", err)
		}
	}
	return needed, nil
}

// mayUse reports whether jobs may have been submitted to a scheduler from here.
func (s *Session) mayUse(ctx context.Context, name string) bool {
	_, err := site.Detect(ctx, s.Run, name)
	stated := s.SchedulerFlag == name || s.site.Scheduler == name
	return err == nil || stated || !errors.Is(err, site.ErrNoScheduler) && !errors.Is(err, site.ErrOtherQsub) && s.detect(ctx, false) != nil
}

// Collected is one toolchain's fate in a collection.
type Collected struct {
	env.Installed
	Removed  bool   `json:"removed"`
	NeededBy string `json:"needed_by"`
}

// Collect removes the toolchains that no job needs and that were installed before the cutoff,
// what interrupted installs left, and the cached packages that no toolchain holds.
func (s *Session) Collect(ctx context.Context, work workdir.Dir, cutoff time.Time, dryRun bool) ([]Collected, error) {
	needed, err := s.Needed(ctx, work)
	if err != nil {
		return nil, err
	}
	store := work.Toolchains()
	var report []Collected
	restore := map[string]func() error{}
	for _, id := range store.IDs() {
		t, whole := store.Describe(id)
		if !whole {
			t = env.Installed{ID: id, Summary: "half made"}
		}
		c := Collected{Installed: t, NeededBy: needed[id]}
		if store.Installing(id) || strings.HasPrefix(id, "trial-") && s.Now().Sub(t.Installed) < time.Hour {
			c.NeededBy = "an install in progress"
		}
		if c.Removed = c.NeededBy == "" && t.Installed.Before(cutoff); c.Removed && !dryRun {
			if restore[id], err = store.Withdraw(id); err != nil {
				return nil, err
			}
		}
		report = append(report, c)
	}
	if dryRun {
		return report, nil
	}
	// A submission records its run and then looks for the toolchain, so one of the two sees the other.
	needed, err = s.Needed(ctx, work)
	errs := []error{err}
	for i, c := range report {
		switch {
		case !c.Removed:
		case err != nil || needed[c.ID] != "" || store.Installing(c.ID):
			report[i].Removed, report[i].NeededBy = false, needed[c.ID]
			_ = restore[c.ID]() // fails only where a new install has taken its place
		default:
			errs = append(errs, remove(store, c.ID))
		}
	}
	if kept := store.IDs(); err == nil && !slices.ContainsFunc(kept, store.Installing) {
		errs = append(errs, os.RemoveAll(store.WheelCache), store.Evict(func(name string) bool {
			return !slices.ContainsFunc(kept, func(id string) bool { return store.Uses(id, name) })
		}))
	}
	return report, errors.Join(errs...)
}

func remove(store env.Store, id string) error {
	builds := store.Builds(id)
	_, err := store.Withdraw(id)
	for _, build := range builds {
		err = errors.Join(err, os.RemoveAll(build))
	}
	return err
}

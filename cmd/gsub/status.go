package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"gsub/internal/launch"
	"gsub/internal/runs"
	"gsub/scheduler"
)

// recentRuns is how many ended runs the table shows.
const recentRuns = 20

func (w *world) statusCommand() *cli.Command {
	return w.command(&cli.Command{
		Name: "status", ArgsUsage: "[RUN]", Usage: "list runs, or describe one by its id, its job's id or its job's name",
		Flags: []cli.Flag{flag("all", "list all ended runs, not just the latest", "a"), jsonFlag()},
	}, 0, 1, func(c *cli.Context, s *launch.Session) error {
		store, err := s.Runs()
		if err != nil {
			return err
		}
		if c.NArg() == 0 {
			return w.listRuns(c, s.Tracker().Statuses(c.Context, slices.Collect(store.All)))
		}
		r, err := store.Latest(c.Args().First())
		if err != nil {
			return err
		}
		status := s.Tracker().Status(c.Context, r)
		return w.describeRun(c, status, s.Tunnel(status))
	})
}

func (w *world) listRuns(c *cli.Context, statuses []runs.Status) error {
	if c.Bool("json") {
		return w.json().Encode(statuses)
	} else if len(statuses) == 0 {
		w.say("no runs yet; `gsub init` writes a job file to start from")
		return nil
	}
	rows, ended := [][]string{{"RUN", "NAME", "JOB", "STATE", "EXIT", "SUBMITTED", "RAN"}}, 0
	for _, s := range statuses {
		if !s.Live {
			ended++
		}
		if s.Live || ended <= recentRuns || c.Bool("all") {
			rows = append(rows, []string{s.ID, s.Name, s.SchedulerID, string(s.State), exitCode(s), s.Submitted.Local().Format("Jan 02 15:04"), ran(s)})
		}
	}
	err := w.table(rows)
	if left := len(statuses) - len(rows) + 1; left > 0 {
		w.say(fmt.Sprintf("%d older runs are left out; --all shows them", left))
	}
	return err
}

func (w *world) describeRun(c *cli.Context, s runs.Status, tunnel string) error {
	if c.Bool("json") {
		return w.json().Encode(s)
	}
	var services []string
	for _, p := range s.Ports {
		if tunnel != "" {
			services = append(services, fmt.Sprintf("%s at localhost:%d", p.Name, p.Local))
		}
	}
	return w.table(slices.DeleteFunc([][]string{
		{"run", s.ID + " (" + s.Name + ")"},
		{"state", string(s.State)},
		{"reason", strings.Join(strings.Fields(s.Reason), " ")},
		{"exit code", exitCode(s)},
		{"job", strings.TrimSpace(s.SchedulerID + " on " + s.Scheduler)},
		{"submitted", s.Submitted.Local().Format(time.DateTime)},
		{"ran", ran(s)},
		{"node", s.Node},
		{"tunnel", tunnel},
		{"services", strings.Join(services, ", ")},
		{"folder", s.Folder},
		{"log", s.Log},
		{"results", s.Out},
	}, func(row []string) bool { return row[1] == "" }))
}

func exitCode(s runs.Status) string {
	if s.ExitCode == nil {
		return ""
	}
	return strconv.Itoa(*s.ExitCode)
}

func ran(s runs.Status) string {
	if s.Started.IsZero() || s.Ended.IsZero() && s.State != scheduler.Running {
		return ""
	}
	return max(cmp.Or(s.Ended, time.Now()).Sub(s.Started), 0).Round(time.Second).String()
}

// sentence words a run's state in one line.
func sentence(s runs.Status) string {
	verb := map[scheduler.State]string{scheduler.Succeeded: "succeeded", scheduler.Failed: "failed", scheduler.Timeout: "timed out", scheduler.Unknown: "is in an unknown state"}[s.State]
	return strings.TrimSuffix(fmt.Sprintf("run %s %s: %s", s.ID, cmp.Or(verb, "is "+string(s.State)), s.Reason), ": ")
}

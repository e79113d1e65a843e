package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"gsub/internal/files"
	"gsub/internal/input"
	"gsub/internal/launch"
	"gsub/internal/site"
	"gsub/scripts"
)

func (w *world) renderCommand() *cli.Command {
	return w.command(&cli.Command{
		Name: "render", ArgsUsage: "JOB.toml", Usage: "write a job's script, which runs without gsub",
		Flags: []cli.Flag{
			outputFlag(),
			flag("check", "fail if that file, by default JOB.sh, is out of date"), setFlag(),
		},
	}, 1, 1, func(c *cli.Context, s *launch.Session) error {
		path, output := c.Args().First(), c.String("output")
		o := launch.Options{Sets: c.StringSlice("set")}
		if c.Bool("check") {
			return checkScript(c, s, o, path, cmp.Or(output, strings.TrimSuffix(path, filepath.Ext(path))+".sh"))
		}
		if info, err := os.Stat(output); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			text, _ := input.ReadText(output)
			if scheduler, _ := scripts.Origin(text); scheduler == "" {
				return input.Bad(output, "gsub did not write this file, and will not overwrite it; remove it, or choose another name")
			}
		}
		j, err := s.Plan(c.Context, path, o)
		if err != nil {
			return err
		}
		if j.Job.Snapshot {
			w.say("warning: only gsub makes a snapshot; submitted by hand, this script runs in the project as it then is")
		}
		if output == "" || output == "-" {
			_, err := io.WriteString(w.stdout, j.Script.Render())
			return err
		}
		return files.Replace(output, []byte(j.Script.Render()), 0o755)
	})
}

// checkScript renders for the scheduler and the site that the script's header names, unless flags name others.
func checkScript(c *cli.Context, s *launch.Session, o launch.Options, path, script string) error {
	text, err := os.ReadFile(script)
	if err != nil {
		return fmt.Errorf("%w; write it with `gsub render %s -o %s`", err, path, script)
	}
	scheduler, chosen := scripts.Origin(string(text))
	if site.IsFile(chosen) {
		chosen = filepath.Join(filepath.Dir(path), chosen)
	}
	scheduler, _ = site.ParseScheduler(scheduler)
	s.SchedulerFlag, s.Layers.Chosen, o.Lock = cmp.Or(s.SchedulerFlag, scheduler), cmp.Or(s.Layers.Chosen, chosen), launch.NeverSolve
	j, err := s.Plan(c.Context, path, o)
	if err != nil {
		return err
	}
	have, want := strings.SplitAfter(string(text), "\n"), strings.SplitAfter(j.Script.Render(), "\n")
	for i := range max(len(have), len(want)) {
		if i >= len(have) || i >= len(want) || have[i] != want[i] {
			return fmt.Errorf("%s is out of date from line %d; write it again with `gsub render %s -o %[1]s`", script, i+1, path)
		}
	}
	return nil
}

package main

import (
	"github.com/urfave/cli/v2"

	"gsub/internal/launch"
	"gsub/scheduler"
)

func (w *world) logsCommand() *cli.Command {
	return w.command(&cli.Command{
		Name: "logs", ArgsUsage: "[RUN]", Usage: "print a run's log, by default the latest run's",
		Flags: []cli.Flag{flag("follow", "go on printing until the run ends", "f")},
	}, 0, 1, func(c *cli.Context, s *launch.Session) error {
		store, err := s.Runs()
		if err != nil {
			return err
		}
		r, err := store.Latest(c.Args().First())
		if err != nil {
			return err
		}
		if c.Bool("follow") {
			status, err := w.wait(c.Context, s, r, w.stdout)
			if err == nil && status.State != scheduler.Succeeded {
				w.say(verdict(r.Explain(status)))
			}
			return err
		}
		size, err := r.CopyLog(w.stdout, 0)
		if size == 0 && err == nil {
			w.say("no log: " + verdict(s.Tracker().Report(c.Context, r)))
		}
		return err
	})
}

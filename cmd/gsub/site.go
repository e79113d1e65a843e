package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"gsub/internal/input"
	"gsub/internal/launch"
	"gsub/internal/site"
	"gsub/internal/vars"
)

func (w *world) siteCommand() *cli.Command {
	return group("site", "tell gsub about this cluster",
		w.command(&cli.Command{Name: "set", ArgsUsage: "KEY VALUE", Usage: "save a setting, such as work DIR, in your site file"}, 2, 2, w.setSite),
		w.command(&cli.Command{
			Name: "probe", ArgsUsage: "[QUEUE...]", Usage: "find and save queues' GPUs, driver, glibc and architecture, with a tiny job on each",
			Flags: []cli.Flag{setFlag(), jsonFlag()},
		}, 0, -1, w.probeSite))
}

func (w *world) setSite(c *cli.Context, s *launch.Session) error {
	key, value := c.Args().Get(0), c.Args().Get(1)
	isPath := slices.Contains([]string{"work", "tmp", "micromamba", "modules_init", "mirror"}, key) && !strings.Contains(value, "://")
	if isPath && value != "" && strings.IndexAny(value, "~$") != 0 {
		value, _ = filepath.Abs(value)
	}
	// A queue's name may have dots of its own, as in queues.gpu.q.driver.
	if rest, ok := strings.CutPrefix(key, "queues."); ok && strings.Contains(rest, ".") && !strings.Contains(rest, `"`) {
		last := strings.LastIndex(rest, ".")
		key = input.Dotted("queues", rest[:last], rest[last+1:])
	}
	if doubt := vars.Doubt(value); doubt != "" {
		w.say("warning: " + doubt)
	}
	if err := site.Set(s.Layers.UserFile(), "", [2]string{key, input.Literal(value)}); err != nil {
		return err
	}
	w.say(fmt.Sprintf("saved %s = %s in %s", key, input.Literal(value), s.Layers.UserFile()))
	return nil
}

func (w *world) probeSite(c *cli.Context, s *launch.Session) error {
	all, err := s.Probe(c.Context, c.Args().Slice(), c.StringSlice("set"))
	if len(all) == 0 {
		return err
	}
	defer w.say("saved in " + all[0].File)
	if c.Bool("json") {
		return errors.Join(err, w.json().Encode(all))
	}
	rows := [][]string{{"QUEUE", "GPU", "DRIVER", "GLIBC", "ARCH", "HOME"}}
	for _, f := range all {
		home := map[bool]string{true: "shared", false: "hidden"}[f.HomeShared]
		rows = append(rows, []string{f.Queue, cmp.Or(strings.Join(f.GPU, ", "), "none"), cmp.Or(f.Driver, "-"), cmp.Or(f.Glibc, "-"), f.Arch, home})
	}
	return errors.Join(err, w.table(rows))
}

// Package importer turns a job script into a job file.
package importer

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"gsub/internal/input"
	"gsub/scheduler"
)

// dialect is how one scheduler's scripts look.
type dialect struct {
	name      string
	directive *regexp.Regexp
	index     string // the variable with an array's index
	folder    string // and the one with the folder of the submission
}

func dialects() []dialect {
	return []dialect{
		{scheduler.Slurm, regexp.MustCompile(`^#SBATCH\s(.*)`), "SLURM_ARRAY_TASK_ID", "SLURM_SUBMIT_DIR"},
		{scheduler.GridEngine, regexp.MustCompile(`^#\$\s*(-.*)`), "SGE_TASK_ID", "SGE_O_WORKDIR"},
		{scheduler.PBS, regexp.MustCompile(`^\s*#PBS\s(.*)`), "PBS_ARRAY_INDEX", "PBS_O_WORKDIR"},
	}
}

// Script is a job script, taken apart.
type Script struct {
	Scheduler  string // whose directives it has; empty for none
	Notes      []string
	name       string
	dialect    dialect
	directives []string
	body       string // with a blank line for each that was taken out, so that lines keep their numbers
}

// Parse reads a script. Of one with several schedulers' directives it takes the preferred one's, else the first's.
func Parse(name, text, preferred string) (*Script, error) {
	lines := strings.Split(text, "\n")
	s := &Script{name: name}
	for _, line := range lines {
		for _, d := range dialects() {
			if d.directive.MatchString(line) && (s.Scheduler == "" || d.name == preferred) {
				s.Scheduler, s.dialect = d.name, d
			}
		}
	}
	if shell := regexp.MustCompile(`(?m)\A#!.*\b(t?csh)\b|^#(?:\$|PBS).*-S *\S*/(t?csh)\b|^(setenv) \w+ `).FindStringSubmatch(text); shell != nil {
		return nil, input.Bad(name, fmt.Sprintf(`this is a csh script, and gsub's commands are bash; rewrite it, or start from `+"`gsub init`"+` with command = "csh %s"`, path.Base(name)))
	}
	if first, isShebang := strings.CutPrefix(lines[0], "#!"); isShebang {
		m := regexp.MustCompile(`^\s*(?:\S*/env +)?\S*?(?:ba|da|k)?sh(?: +--login| +-(\w+))*\s*$`).FindStringSubmatch(first)
		if m == nil || strings.Contains(first, "zsh") || strings.Contains(first, "fish") {
			return nil, input.Bad(name+":1", fmt.Sprintf("this script is run by %s, and only bash is imported; start from `gsub init`, with a command that runs it", strings.TrimSpace(first)))
		} else if lines[0] = ""; strings.Trim(m[1], "l") != "" {
			lines[0] = "set -" + strings.ReplaceAll(m[1], "l", "")
		}
	}
	comment, commands := regexp.MustCompile(`^((?:[^"'#]|"[^"]*"|'[^']*'|\S#)*?)\s+#.*`), false
	for i, line := range lines {
		if s.Scheduler == "" {
			break
		}
		switch m := s.dialect.directive.FindStringSubmatch(line); {
		case m != nil && commands && s.Scheduler != scheduler.GridEngine: // which reads them anywhere
			s.Notes = append(s.Notes, fmt.Sprintf("line %d stands below a command, where the scheduler does not read it; it stays a comment", i+1))
		case m != nil:
			if lines[i] = ""; !strings.HasPrefix(strings.TrimSpace(m[1]), "#") {
				s.directives = append(s.directives, strings.ReplaceAll(comment.ReplaceAllString(m[1], "$1"), "\t", " "))
			}
		case i > 0 && strings.TrimSpace(line) != "" && !strings.HasPrefix(strings.TrimSpace(line), "#"):
			commands = true
		}
	}
	s.body = strings.Join(lines, "\n")
	return s, nil
}

// JobFile returns the job file. The reader is that of the script's scheduler, or nil if it has none.
func (s *Script) JobFile(reader scheduler.Reader) (string, error) {
	var r scheduler.Reading
	var err error
	if reader != nil {
		if r, err = reader.Read(s.directives); err != nil {
			return "", input.Bad(s.name, err.Error())
		}
	}
	b, err := readBody(s.name, s.body, s.dialect.folder, r.GPUs > 0)
	if err != nil {
		return "", err
	}
	s.explain(r, b)
	var before []string
	if folder := s.dialect.folder; folder != "" && strings.Contains(b.command, folder) {
		before = append(before, "export "+folder+"=$GSUB_PROJECT")
	}
	if len(r.Indexes) > 0 {
		before = append(before, "export "+s.dialect.index+"=$index")
	}
	if r.Dir != "" {
		before = append(before, `cd "`+regexp.MustCompile("[\"`]|\\$\\(").ReplaceAllString(r.Dir, `\$0`)+`" || exit`)
	}

	var out strings.Builder
	key := func(name, value string) {
		if !slices.Contains([]string{`""`, "[]", "0"}, value) {
			fmt.Fprintf(&out, "%s = %s\n", name, value)
		}
	}
	table := func(name string, keys func()) {
		text := out.String()
		fmt.Fprintf(&out, "\n[%s]\n", name)
		size := out.Len()
		if keys(); out.Len() == size {
			out.Reset()
			out.WriteString(text)
		}
	}
	for _, line := range append([]string{"Imported from " + path.Base(s.name) + "."}, s.Notes...) {
		fmt.Fprintf(&out, "# %s\n", strings.Join(strings.Fields(line), " "))
	}
	key("name", input.Quote(r.Name))
	key("command", literal(cmp.Or(strings.Join(append(before, b.command), "\n"), "true")))
	key("modules", input.List(b.modules))
	table("resources", func() {
		key("queue", input.Quote(r.Queue))
		key("account", input.Quote(r.Account))
		for _, count := range []struct {
			name         string
			value, least int
		}{{"nodes", r.Nodes, 2}, {"ranks_per_node", r.Ranks, 2}, {"gpus", r.GPUs, 1}, {"cpus", r.CPUs, 1}} {
			if count.value >= count.least {
				key(count.name, fmt.Sprint(count.value))
			}
		}
		key("gpu_type", input.Quote(r.GPUType))
		if r.Memory > 0 {
			key("memory", input.Quote(input.SizeText(r.Memory)))
		}
		if r.Time > 0 {
			key("time", input.Quote(input.TimeText(int64(r.Time.Seconds()))))
		}
	})
	table("container", func() {
		key("image", input.Quote(b.image))
		key("binds", input.List(b.binds))
		key("workdir", input.Quote(b.workdir))
	})
	table("env", func() {
		for _, v := range b.env {
			fmt.Fprintf(&out, "%s = %s\n", v[0], input.Quote(v[1]))
		}
	})
	table("sweep", func() {
		key("grid.index", strings.ReplaceAll(fmt.Sprint(r.Indexes), " ", ", "))
		key("max_parallel", fmt.Sprint(r.MaxParallel*min(len(r.Indexes), 1)))
	})
	table("options", func() {
		key(s.Scheduler, input.List(r.Options))
		key("omit", input.List(r.Omit))
	})
	return out.String(), nil
}

// explain notes what the job file does in another way than the script.
func (s *Script) explain(r scheduler.Reading, b body) {
	usual := regexp.MustCompile(`^\S+ -(S|j|cwd|tc)\b`)
	inProject := r.Dir != "" || b.enters || s.Scheduler == scheduler.Slurm || s.Scheduler == "" || slices.Contains(r.Dropped, "#$ -cwd") || slices.Contains(r.Options, "-l wd")
	for _, line := range r.Dropped {
		switch {
		case strings.Contains(line, " -V"), strings.Contains(line, "--export"):
			s.Notes = append(s.Notes, "left out "+line+": a job starts from the node's environment; name what it needs in pass_env or [env]")
		case !usual.MatchString(line):
			s.Notes = append(s.Notes, "left out "+line+": gsub keeps the job's log, which `gsub logs` prints")
		}
	}
	if !inProject {
		s.Notes = append(s.Notes, "the script started in your home; the job starts in the job file's folder")
	}
	if r.Doubt != "" {
		s.Notes = append(s.Notes, r.Doubt)
	}
}

// literal writes text so that it reads as it was typed, where TOML allows that.
func literal(text string) string {
	if strings.Contains(text, "'''") || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' || r == 0x7f }) {
		return input.Quote(text)
	} else if !strings.ContainsAny(text, "'\n") {
		return "'" + text + "'"
	}
	return "'''\n" + text + "\n'''"
}

package plan

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gsub/internal/vars"
)

// Path is an absolute path that a job will use on its node.
type Path struct{ Key, Path string }

// Paths lists the absolute paths in the job's command, [env] and binds. Of the command it takes
// only what runs in any case, and not the arguments of programs that may just mention a path.
func (p Plan) Paths(getenv func(string) string) []Path {
	var paths []Path
	add := func(key, text string) {
		if _, value, isOption := strings.Cut(text, "="); isOption && !strings.HasPrefix(text, "/") {
			text = value
		}
		if strings.HasPrefix(text, "/") && !strings.Contains(text, ":") {
			paths = append(paths, Path{key, path.Clean(text)})
		}
	}
	j := p.Job
	for _, b := range j.Container.Binds {
		if from, _ := vars.Expand(b.From, getenv); !strings.Contains(b.From, "${GSUB_PROJECT}") {
			add("container.binds", from)
		}
	}
	if j.Container.Image.Kind != "" {
		return paths // other paths may be the image's
	}
	for _, v := range j.Env {
		if !strings.Contains(v.Value, "${HOME}") && !strings.Contains(v.Value, "${GSUB_PROJECT}") { // these follow the job
			value, _ := vars.Expand(v.Value, getenv)
			add("env."+v.Name, value)
		}
	}
	for _, word := range slices.Concat(j.Command.Args, commandWords(j.Command.Text, getenv("HOME"))) {
		add("command", word)
	}
	return paths
}

func commandWords(text, home string) (words []string) {
	if !strings.Contains(text, "/") {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return nil
	}
	var walk func(*syntax.Stmt)
	walk = func(s *syntax.Stmt) {
		switch c := s.Cmd.(type) {
		case *syntax.BinaryCmd:
			if c.Op != syntax.OrStmt {
				walk(c.X)
			}
			if c.Op == syntax.Pipe || c.Op == syntax.AndStmt && !mentions(c.X) {
				walk(c.Y)
			}
		case *syntax.CallExpr:
			for _, w := range c.Args {
				if word := literal(text[w.Pos().Offset():w.End().Offset()], home); !mentions(s) {
					words = append(words, word)
				}
			}
		}
	}
	for _, s := range file.Stmts {
		walk(s)
	}
	return words
}

func mentions(s *syntax.Stmt) bool {
	call, ok := s.Cmd.(*syntax.CallExpr)
	return !ok || s.Negated || len(call.Args) == 0 || slices.Contains([]string{"echo", "printf", "test", "[", "ssh", "scp", "rsync", "rm", "mkdir"}, call.Args[0].Lit())
}

var homeVariable = regexp.MustCompile(`^(~|"?\$HOME|"?\$\{HOME\})"?/`)

// literal returns a word without its quotes and with home spelled out, or "" if it has other expansions.
func literal(word, home string) string {
	if word = homeVariable.ReplaceAllLiteralString(word, home+"/"); strings.ContainsAny(word, "$`\\*?[") {
		return ""
	}
	return strings.NewReplacer(`"`, "", "'", "").Replace(word)
}

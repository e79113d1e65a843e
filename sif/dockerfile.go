package sif

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/moby/buildkit/frontend/dockerfile/shell"
)

// step is one instruction that changes the image's files.
type step struct {
	place, text string
	dir         string   // where it runs
	environ     []string // ARG and ENV so far
	run         []string // RUN; empty for WORKDIR, which only makes dir
	sources     []string // COPY and ADD, from the context
	target      string   // ends in / for a folder
	unpack      bool
	mode        string
}

// reading is the state of a Dockerfile's evaluation.
type reading struct {
	*Recipe
	lexer       *shell.Lex
	arguments   []string // ARG so far, as NAME=VALUE
	globals     []string // those before FROM
	errs        []error
	ownCmd      bool
	declared    map[string]bool
	lastWorkdir *parser.Node
}

func words(n *parser.Node) []string {
	var all []string
	for n = n.Next; n != nil; n = n.Next {
		all = append(all, n.Value)
	}
	return all
}

func (r *reading) fail(n *parser.Node, message string) {
	r.errs = append(r.errs, &Error{r.at(n), message})
}

func (r *reading) at(n *parser.Node) string { return fmt.Sprintf("%s:%d", r.name, n.StartLine) }

func (r *reading) environ() []string { return slices.Concat(r.arguments, r.Config.Env) }

func (r *reading) expand(n *parser.Node, word string) string {
	expanded, _, err := r.lexer.ProcessWord(word, shell.EnvsFromSlice(r.environ()))
	if err != nil {
		r.fail(n, err.Error())
	}
	return expanded
}

func assign(environ []string, name, value string) []string {
	return append(slices.DeleteFunc(slices.Clone(environ), func(e string) bool { return strings.HasPrefix(e, name+"=") }), name+"="+value)
}

// evaluate reads the Dockerfile on top of its base's configuration. It sets Base, Config and steps.
func (recipe *Recipe) evaluate(base Config) error {
	parsed, err := parser.Parse(strings.NewReader(recipe.text))
	if located := new(parser.LocationError); errors.As(err, &located) && len(located.Locations) > 0 && len(located.Locations[0]) > 0 {
		return &Error{fmt.Sprintf("%s:%d", recipe.name, max(located.Locations[0][0].Start.Line, 1)), err.Error()}
	} else if err != nil {
		return &Error{recipe.name, err.Error()}
	}
	recipe.Config, recipe.steps = Config{}, nil
	r := reading{Recipe: recipe, lexer: shell.NewLex(parsed.EscapeToken), declared: map[string]bool{}}
	started := false
	for _, n := range parsed.AST.Children {
		switch instruction := strings.ToUpper(n.Value); {
		case n.Next == nil && instruction != "CMD" && instruction != "ENTRYPOINT":
			r.fail(n, instruction+" needs arguments")
		case instruction == "ARG":
			r.argument(n)
		case instruction == "FROM" && started:
			r.fail(n, "a second FROM makes a multi-stage build, which gsub does not do; build it elsewhere and name the result")
		case instruction == "FROM":
			started = true
			r.from(n, base)
		case !started:
			r.fail(n, instruction+" comes before FROM; start with FROM")
		case len(n.Heredocs) > 0:
			r.fail(n, "gsub does not read here-documents; put the text in a file and COPY it")
		default:
			r.instruction(n, instruction)
		}
	}
	if !started && r.errs == nil {
		return &Error{recipe.name, "there is no FROM line"}
	}
	for _, name := range slices.Sorted(maps.Keys(recipe.given)) {
		if !r.declared[name] {
			r.errs = append(r.errs, &Error{recipe.name, fmt.Sprintf("there is no ARG %s for --build-arg to set", name)})
		}
	}
	if dir := recipe.Config.WorkingDir; r.lastWorkdir != nil && (strings.HasPrefix(dir, "/tmp/") || strings.HasPrefix(dir, "/var/tmp/")) {
		r.fail(r.lastWorkdir, dir+" will not be there in a job, which sees the node's own temporary folders; use one such as /opt/app")
	}
	return errors.Join(r.errs...)
}

func (r *reading) argument(n *parser.Node) {
	for _, word := range words(n) {
		name, value, set := strings.Cut(word, "=")
		value, r.declared[name] = r.expand(n, value), true
		if given, ok := r.given[name]; ok {
			value, set = given, true
		} else if global, ok := shell.EnvsFromSlice(r.globals).Get(name); ok && !set {
			value, set = global, true
		}
		if set {
			r.arguments = assign(r.arguments, name, value)
		}
	}
}

func (r *reading) from(n *parser.Node, base Config) {
	var err error
	if ref := r.expand(n, n.Next.Value); ref != "scratch" {
		if r.Base, err = ParseSource(string(Registry) + ref); err != nil {
			r.fail(n, fmt.Sprintf("%q is not an image in a registry", ref))
		}
	}
	r.globals, r.arguments = slices.Concat([]string{"TARGETOS=linux", "TARGETARCH=" + r.arch, "TARGETPLATFORM=linux/" + r.arch}, r.arguments), nil
	r.Config, r.Config.Labels = base, maps.Collect(maps.All(base.Labels))
	if _, set := shell.EnvsFromSlice(base.Env).Get("PATH"); !set {
		r.Config.Env = assign(base.Env, "PATH", defaultPath)
	}
}

func command(n *parser.Node) []string {
	if n.Attributes["json"] || n.Next == nil {
		return words(n)
	}
	return []string{"/bin/sh", "-c", strings.Join(words(n), " ")}
}

func (r *reading) instruction(n *parser.Node, instruction string) {
	c := &r.Config
	s := step{place: r.at(n), text: n.Original, dir: cmp.Or(c.WorkingDir, "/"), environ: r.environ()}
	for _, flag := range n.Flags {
		switch name, value, _ := strings.Cut(flag, "="); {
		case name == "--chmod" && strings.Trim(value, "01234567") == "":
			s.mode = value
		case name != "--chown" && name != "--link" && instruction != "HEALTHCHECK": // all files are the user's
			r.fail(n, fmt.Sprintf("gsub does not know %s %s; remove the flag, or build the image elsewhere", instruction, name))
			return
		}
	}
	switch instruction {
	case "ENV", "LABEL":
		// The parser gives name, value and separator in turn. All values are read before any is set.
		var pairs [][2]string
		for triple := range slices.Chunk(words(n), 3) {
			pairs = append(pairs, [2]string{r.expand(n, triple[0]), r.expand(n, triple[1])})
		}
		for _, pair := range pairs {
			if instruction == "ENV" {
				c.Env = assign(c.Env, pair[0], pair[1])
			} else {
				c.Labels[pair[0]] = pair[1]
			}
		}
	case "CMD":
		c.Cmd, r.ownCmd = command(n), true
	case "ENTRYPOINT":
		if c.Entrypoint = command(n); !r.ownCmd {
			c.Cmd = nil // the base's was meant for its own entry point
		}
	case "WORKDIR":
		c.WorkingDir = within(s.dir, r.expand(n, n.Next.Value))
		s.dir, r.lastWorkdir = c.WorkingDir, n
		r.steps = append(r.steps, s)
	case "RUN":
		s.run = command(n)
		r.steps = append(r.steps, s)
	case "COPY", "ADD":
		r.copy(n, s, instruction)
	case "EXPOSE", "VOLUME", "MAINTAINER", "STOPSIGNAL", "HEALTHCHECK": // they mean nothing to a job
	case "USER":
		r.fail(n, "gsub does not do USER: a build runs as root, and a job as you; remove the line")
	default:
		r.fail(n, fmt.Sprintf("gsub does not do %s; it knows FROM, RUN, COPY, ADD, ENV, ARG, WORKDIR, LABEL, CMD and ENTRYPOINT", instruction))
	}
}

func within(dir, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(dir, name)
}

func (r *reading) copy(n *parser.Node, s step, instruction string) {
	for _, word := range words(n) {
		s.sources = append(s.sources, r.expand(n, word))
	}
	last := len(s.sources) - 1
	if last < 1 {
		r.fail(n, instruction+" needs a source and a destination")
		return
	}
	target := s.sources[last]
	s.sources, s.target, s.unpack = s.sources[:last], within(s.dir, target), instruction == "ADD"
	if strings.HasSuffix(target, "/") || path.Base(target) == "." || s.target == "/" {
		s.target = strings.TrimSuffix(s.target, "/") + "/"
	}
	if slices.ContainsFunc(s.sources, func(source string) bool { return strings.Contains(source, "://") || strings.HasPrefix(source, "git@") }) {
		r.fail(n, instruction+" takes only local files here; download it first, or use RUN curl")
	}
	r.steps = append(r.steps, s)
}

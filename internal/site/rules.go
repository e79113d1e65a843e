package site

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"gsub/internal/input"
	"gsub/internal/vars"
	"gsub/scheduler"
)

// Rule is one of a site's ways of turning a job's resources into its own request.
type Rule struct {
	When    string
	Set     [][2]string
	Options []string
	Submit  []string
	Omit    []string
	Refuse  string

	name, place string
	layer       int
}

// readRules reads one file's rules. One with the name of an earlier file's takes its place.
func (s *Site) readRules(rules *input.Table) {
	s.layers++
	for _, name := range rules.Names() {
		r, t := Rule{name: name, place: rules.Place(name), layer: s.layers}, rules.Table(name)
		if t.Word("when", &r.When) {
			if _, err := (values{}).holds(r.When); err != nil {
				t.Problem("when", fmt.Sprintf("when = %q %v", r.When, err))
			}
		}
		set := t.Table("set")
		for _, key := range set.Names() {
			var value string
			if set.Word(key, &value) && vars.IsName(key) {
				r.Set = append(r.Set, [2]string{key, value})
			}
		}
		t.List("options", &r.Options)
		t.List("submit", &r.Submit)
		t.List("omit", &r.Omit)
		t.Word("refuse", &r.Refuse)
		if i := slices.IndexFunc(s.Rules, func(old Rule) bool { return old.name == name }); i >= 0 {
			r.layer = s.Rules[i].layer
			s.Rules[i] = r
		} else {
			s.Rules = append(s.Rules, r)
		}
	}
}

// Kind is what rules may ask about a job, besides its resources.
type Kind struct{ Interactive, Container, Toolchain, Prepare bool }

// values is the variables that rules see. With none, an expression is only checked.
type values map[string]string

var (
	comparison = regexp.MustCompile(`(\w+)\s*([=!])=\s*(?:'([^']*)'|"([^"]*)")`)
	quantity   = regexp.MustCompile(`\b\d+(?:G|T|M|m|h|d)\b`)
	identifier = regexp.MustCompile(`\b[A-Za-z_]\w*`)
	numbers    = []string{"gpus", "cpus", "nodes", "ranks", "memory", "time", "interactive", "container", "toolchain", "prepare"}
)

func (v values) config() *expand.Config {
	return &expand.Config{Env: expand.FuncEnviron(func(name string) string { return v[name] })}
}

// holds evaluates a condition: bash's arithmetic, with units, and with patterns for text.
func (v values) holds(condition string) (bool, error) {
	text := comparison.ReplaceAllStringFunc(cmp.Or(condition, "1"), func(text string) string {
		m := comparison.FindStringSubmatch(text)
		match, _ := path.Match(strings.ToLower(strings.ReplaceAll(m[3]+m[4], "/", " ")), strings.ToLower(strings.ReplaceAll(v[m[1]], "/", " ")))
		return map[bool]string{true: "1", false: "0"}[match == (m[2] == "=")]
	})
	text = quantity.ReplaceAllStringFunc(text, func(text string) string {
		n, err := input.MiB(text)
		if err != nil || strings.HasSuffix(text, "m") {
			n, _ = input.Seconds(text)
		}
		return fmt.Sprint(n)
	})
	for _, name := range identifier.FindAllString(text, -1) {
		if !slices.Contains(numbers, name) {
			return false, fmt.Errorf("uses %s as a number; the numbers are %s, and text is compared as in queue == 'gpu*'", name, strings.Join(numbers, ", "))
		}
	}
	word, err := syntax.NewParser().Document(strings.NewReader("$(( " + text + " ))"))
	if err != nil || regexp.MustCompile(`[^=!<>]=[^=]|['"$\x60]`).MatchString(text) {
		return false, errors.New("is not a condition; write it like gpus > 0 && time <= 2h")
	} else if len(v) == 0 {
		return false, nil
	}
	result, err := expand.Document(v.config(), word)
	return result != "0", err
}

// fill replaces ${name} and $((arithmetic)), as bash would.
func (v values) fill(texts ...string) (filled []string, err error) {
	for _, text := range texts {
		word, err := syntax.NewParser().Document(strings.NewReader(text))
		if err == nil {
			text, err = expand.Document(v.config(), word)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot fill in %q: %w", text, err)
		}
		filled = append(filled, text)
	}
	return filled, nil
}

// Apply returns the request as the site's rules change it, and the flags that are only valid on the command line.
func (s *Site) Apply(r scheduler.Request, kind Kind) (_ scheduler.Request, flags []string, err error) {
	if r.MaxArray = s.MaxArray; len(s.Rules) == 0 {
		return r, nil, nil
	}
	v := values{
		"queue": r.Queue, "account": r.Account, "gpu_type": r.GPUType, "options": strings.Join(r.Options, " "),
		"gpus": fmt.Sprint(r.GPUs), "cpus": fmt.Sprint(r.CPUs), "nodes": fmt.Sprint(max(r.Nodes, 1)), "ranks": fmt.Sprint(max(r.Ranks, 1)),
		"memory": fmt.Sprint(r.Memory), "time": fmt.Sprint(int64(r.Time.Seconds())),
	}
	for name, is := range map[string]bool{"interactive": kind.Interactive, "container": kind.Container, "toolchain": kind.Toolchain, "prepare": kind.Prepare} {
		v[name] = map[bool]string{true: "1", false: "0"}[is]
	}
	var refusals []error
	each := func(rules []Rule, do func(Rule) error) {
		for _, rule := range rules {
			holds, failure := v.holds(rule.When)
			if holds && failure == nil {
				failure = do(rule)
			}
			if failure != nil && err == nil {
				err = input.Bad(rule.place, fmt.Sprintf("rule %s: %v", rule.name, failure))
			}
		}
	}
	// The first value for a name stays, and the user's own file comes before the site's.
	each(slices.SortedStableFunc(slices.Values(s.Rules), func(a, b Rule) int { return b.layer - a.layer }), func(rule Rule) error { return v.set(rule.Set) })
	each(s.Rules, func(rule Rule) error {
		texts, err := v.fill(slices.Concat([]string{rule.Refuse, strings.Join(rule.Submit, " ")}, rule.Options)...)
		if err != nil {
			return err
		} else if texts[0] != "" {
			refusals = append(refusals, &scheduler.RequestError{Message: fmt.Sprintf("%s: %s", cmp.Or(s.Name, "this site"), texts[0])})
		}
		flags, r.Defaults, r.Omit = append(flags, strings.Fields(texts[1])...), append(r.Defaults, texts[2:]...), slices.Concat(r.Omit, rule.Omit)
		return nil
	})
	number := func(name string) int { n, _ := strconv.Atoi(v[name]); return n }
	r.Queue, r.Account, r.GPUType, r.GPUs, r.CPUs = v["queue"], v["account"], v["gpu_type"], number("gpus"), number("cpus")
	r.Memory, r.Time = int64(number("memory")), time.Duration(number("time"))*time.Second
	return r, flags, cmp.Or(err, errors.Join(refusals...))
}

// set gives values to the names that have none.
func (v values) set(pairs [][2]string) error {
	for _, pair := range pairs {
		filled, err := v.fill(pair[1])
		if err != nil {
			return err
		} else if v[pair[0]] != "" && v[pair[0]] != "0" {
			continue
		}
		n, notNumber := strconv.ParseInt(filled[0], 10, 64)
		if parse := map[string]func(string) (int64, error){"memory": input.MiB, "time": input.Seconds}[pair[0]]; parse != nil {
			n, notNumber = parse(filled[0])
		}
		if v[pair[0]] = filled[0]; slices.Contains(numbers, pair[0]) && notNumber != nil {
			return fmt.Errorf("%s = %q is not a number, with a unit for memory and time", pair[0], filled[0])
		} else if slices.Contains(numbers, pair[0]) {
			v[pair[0]] = fmt.Sprint(n)
		}
	}
	return nil
}

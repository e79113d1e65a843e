package directive

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"gsub/scheduler"
)

// Parser turns one flag and its words into options.
type Parser func(words []string) ([]Option, error)

// Parse reads raw options or directives.
func Parse(raw []string, prefix string, parse Parser) ([]Option, error) {
	groups, err := Split(raw, prefix)
	var options []Option
	for _, words := range groups {
		more, err := parse(words)
		if err != nil {
			return nil, err
		}
		options = append(options, more...)
	}
	return options, err
}

// Raw returns a request's raw options. Each of the site's replaces the earlier ones of its name, and the
// job's own come last. An option that owned picks is refused.
func Raw(r scheduler.Request, prefix string, parse Parser, owned func(Option) bool) ([]Option, error) {
	var all []Option
	for _, text := range r.Defaults {
		options, err := Parse([]string{text}, prefix, parse)
		if err != nil {
			return nil, err
		}
		all = Merge(all, options, nil)
	}
	own, err := Parse(r.Options, prefix, parse)
	if all = Merge(all, own, Omitted(r)); err == nil && slices.ContainsFunc(all, owned) {
		err = Owned(all[slices.IndexFunc(all, owned)].Words[0])
	}
	return all, err
}

// Omitted returns the names that a request leaves out, without their dashes.
func Omitted(r scheduler.Request) (names []string) {
	for _, name := range r.Omit {
		names = append(names, strings.TrimLeft(strings.TrimPrefix(name, "-l "), "-"))
	}
	return names
}

// Unread is the options that a reader has not yet put into its request.
type Unread []Option

// Take gives use the value of the last option of a name or flag, and removes all such if it reports success.
func (u *Unread) Take(name string, use func(value string) bool) {
	named := func(o Option) bool { return name != "" && (o.Flag == name || o.Name == name && len(o.Flag) <= 1) }
	for _, o := range slices.Backward(*u) {
		if named(o) {
			if use(o.Value) {
				*u = slices.DeleteFunc(*u, named)
			}
			return
		}
	}
}

var arrayForm = regexp.MustCompile(`^(\d+)(?:[\d,:-]*[,-](\d+))?(?::(\d+))?(?:%(\d+))?$`)

// Array is how a scheduler has array jobs: the names of the option, and the variables with the first and last index and the step.
type Array struct {
	Options   []string
	Variables [3]string
}

// Reading sorts the options that a reader has left: those that make an array, those that have no place in a job of gsub's, and the rest.
func Reading(r scheduler.Request, rest []Option, prefix string, dropped func(Option) bool, array Array) (scheduler.Reading, error) {
	reading := scheduler.Reading{Request: r, Variables: map[string]string{}}
	for i, line := range Lines("", rest) {
		o := rest[i]
		switch line = strings.TrimSpace(line); {
		case slices.Contains(array.Options, o.Name):
			m := arrayForm.FindStringSubmatch(o.Value)
			if reading.Indexes = Indexes(o.Value); m == nil || len(reading.Indexes) == 0 {
				return reading, Refuse("options", line+" is no array that gsub can read; write its indexes as numbers under a million, like 1-10")
			}
			reading.MaxParallel = Count(m[4])
			for i, value := range []string{m[1], cmp.Or(m[2], m[1]), cmp.Or(m[3], "1")} {
				reading.Variables[array.Variables[i]] = value
			}
		case (o.Name == "chdir" || o.Name == "wd") && o.Value != "":
			reading.Dir = o.Value
		case dropped(o):
			if reading.Dropped = append(reading.Dropped, prefix+" "+line); o.Name == "cwd" {
				reading.Dir = ""
			}
		default:
			reading.Options = append(reading.Options, line)
		}
	}
	delete(reading.Variables, "")
	return reading, nil
}

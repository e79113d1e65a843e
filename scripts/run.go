package scripts

import "strings"

// Run is what belongs to one run or one person. It travels beside the script, which is given
// the arguments "run" and a file with the text of Render.
type Run struct {
	ID       string
	Dir      string // the run's record
	Work     string
	Project  string
	Witness  string // a file that a node which sees the project sees too
	Mirror   string // where the job runs otherwise; empty if there is none
	Snapshot bool   // the job runs in Dir/code, whose links lead through Dir/project
	Secrets  bool   // Dir/secrets has the text of Exports, and goes when the run ends
	Env      []string
}

// Render returns the file that the script reads.
func (r Run) Render() string {
	b := builder{features: map[string]bool{"mirror": r.Mirror != "", "snapshot": r.Snapshot, "secrets": r.Secrets}}
	b.WriteString(Exports(append([]string{"GSUB_RUN=" + r.ID, "GSUB_WORK=" + r.Work, "GSUB_PROJECT=" + r.Project}, r.Env...)))
	b.lines("_run=" + quote(r.Dir) + " _witness=" + quote(r.Witness) + " _mirror=" + quote(r.Mirror))
	b.part("context")
	return b.String()
}

// Exports returns bash that sets each NAME=VALUE exactly.
func Exports(environ []string) string {
	var b builder
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		b.lines("export " + quote(name) + "=" + quote(value))
	}
	return b.String()
}

// Micromamba returns a script for bash -c that runs micromamba with its arguments, as a job's
// script under gsub's folder root would.
func Micromamba(root string) string {
	var b builder
	b.lines("_root=" + quote(root))
	b.part("messages")
	b.part("micromamba")
	b.lines(`mamba "$@"`)
	return b.String()
}

// Probe returns a command that describes its node in $GSUB_OUT/facts: a line each for the
// architecture, "glibc VERSION", and "shared" or "hidden" for the witness, then nvidia-smi's rows.
func Probe(witness string) string {
	var b builder
	b.lines("_witness=" + quote(witness))
	b.part("probe")
	return b.String()
}

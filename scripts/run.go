package scripts

import (
	"fmt"
	"strings"
)

// Run is what belongs to one run or one person. It travels beside the script, which is given
// the arguments "run" and a file with the text of Render.
type Run struct {
	ID               string
	Dir              string // the run's record
	Work             string
	Project          string
	Witness          string // a file that a node which sees the project sees too
	Mirror           string // where the job runs otherwise; empty if there is none
	Snapshot         bool   // the job runs in Dir/code, whose links lead through Dir/project
	Secrets          bool   // Dir/secrets has the text of Exports, and goes when the run ends
	Image, ImageCopy string // a SIF of the user's, and the copy for a node that cannot see it
	Session          string // bash to run in place of the job's command, on the caller's streams
	Env              []string
	Visit            bool // that session is beside a running job, which has done all else
	Sweep            bool
	Lasting          bool // the script is started more than once
	After            []Parent
	Monitor          string // a gsub that nodes see, to sample the job's use
	Seen             string // a folder for notes on what the queue's nodes have
	CUDA             string // that of the image, where the script does not know it
	Unchecked        bool   // the driver and the GPU's model do not stop the job
}

// Parent is a run beside this one that must have succeeded, with all of its tasks if it has any.
type Parent struct {
	ID    string
	Tasks int
}

// Render returns the file that the script reads.
func (r Run) Render() string {
	b := builder{features: map[string]bool{
		"mirror": r.Mirror != "", "snapshot": r.Snapshot, "secrets": r.Secrets, "image": r.Image != "", "monitor": r.Monitor != "", "seen": r.Seen != "",
		"visit": r.Visit, "sweep": r.Sweep, "lasting": r.Lasting, "after": len(r.After) > 0,
	}}
	b.WriteString(Exports(append([]string{"GSUB_RUN=" + r.ID, "GSUB_WORK=" + r.Work, "GSUB_PROJECT=" + r.Project}, r.Env...)))
	b.lines("_run=" + quote(r.Dir) + " _record=$_run _witness=" + quote(r.Witness) + " _mirror=" + quote(r.Mirror) + " _monitor=" + quote(r.Monitor) + " _seen=" + quote(r.Seen))
	if r.Unchecked {
		b.lines(floor("", ""))
	} else if r.CUDA != "" {
		b.lines(floor(r.CUDA, ""))
	}
	if r.Image != "" {
		b.lines("_image=" + quote(r.Image) + " _image_copy=" + quote(r.ImageCopy))
	}
	for _, parent := range r.After {
		b.lines(fmt.Sprintf("_after+=(%s %d)", quote(parent.ID), max(parent.Tasks, 1)))
	}
	b.part("context")
	if r.Session != "" {
		b.lines("_session=" + quote(r.Session))
		b.part("session")
	}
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

// helper starts a script for bash -c that works under gsub's folder root, as a job's script would.
func helper(root string, parts ...string) *builder {
	b := &builder{features: map[string]bool{}}
	b.lines("_root=" + quote(root))
	for _, name := range append([]string{"messages", "micromamba"}, parts...) {
		b.part(name)
	}
	return b
}

// Micromamba returns a script for bash -c that runs micromamba with its arguments.
func Micromamba(root string) string { return helper(root).String() + `mamba "$@"` }

// Tool returns a script for bash -c whose arguments are a program and its conda packages.
// It installs them if need be, and prints the program's path.
func Tool(root string) string {
	return helper(root, "lock", "tool").String() + `use_tool "$@"; echo "$_tool"`
}

// Command returns a script for bash -c that runs the container runtime with its arguments.
func (r Runtime) Command(root, modulesInit string) string {
	b := helper(root, "lock", "tool")
	b.features["site_modules"] = modulesInit != ""
	b.lines(append(r.settings(b), "_site_modules="+template(modulesInit))...)
	b.part("modules")
	b.part("runtime")
	b.lines(`find_runtime; check_namespaces; exec "$_runtime" "$@"`)
	return b.String()
}

// Probe returns a command that describes its node in $GSUB_OUT/facts, a fact a line with tabs between.
// It tries to reach the URL, and looks for the witnesses.
func Probe(gsub, url string, witnesses []string) string {
	var b builder
	b.lines("_gsub=" + quote(gsub) + " _url=" + quote(url) + " _witnesses=(" + quoteAll(witnesses) + ")")
	b.part("probe")
	return b.String()
}

// Prepare returns a command that runs gsub with its arguments, and puts the lock among the run's results.
func Prepare(gsub []string, lock string) string {
	return fmt.Sprintf(`%s && { [[ ! -f %s ]] || cp -- %[2]s "$GSUB_OUT"; }`, quoteAll(gsub), quote(lock))
}

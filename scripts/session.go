package scripts

import (
	"strings"

	"gsub/modules"
)

// Port is a service of the job's, and the port that it prefers.
type Port struct {
	Name   string
	Number int
}

// Session returns bash for Run.Session: a command, or else a shell with the job's name in its prompt.
// The shell reads no startup file, so that its environment is exactly the job's.
func Session(name string, command []string) string {
	if len(command) > 0 {
		return "exec " + quoteAll(command)
	}
	// A prompt is evaluated, so the name reaches it through a variable.
	return "export GSUB_NAME=" + quote(name) + ` PS1='(${GSUB_NAME}) \h:\W\$ ' PROMPT_COMMAND=; ` +
		`[ -z "$BASH" ] || exec "$BASH" --norc -i; exec sh -i`
}

// Notebook returns the command that serves JupyterLab on the port called jupyter, with $JUPYTER_TOKEN.
func Notebook() Command {
	return Command{Text: `export JUPYTER_RUNTIME_DIR="$TMPDIR/jupyter"
exec jupyter lab --no-browser --ip=0.0.0.0 --port="$GSUB_PORT_JUPYTER" --ServerApp.port_retries=0`}
}

// Activation returns a script for bash -c that prints, as env -0 does, the job's environment
// outside any container. The toolchain must be installed under gsub's folder root.
func (s Script) Activation(root string) string {
	b := helper(root)
	b.features["cuda"], b.features["site_modules"] = s.Toolchain.HasCUDA(), s.ModulesInit != ""
	b.lines("_toolchain=" + quote(s.ToolchainID) + " _prefix=$_root/toolchains/$_toolchain _site_modules=" + template(s.ModulesInit))
	b.part("modules")
	b.part("activation")
	s.PassEnv, s.Container = nil, Container{}
	b.lines("{ :", strings.Join(s.environment(), "\n"), "} >&2", "exec env -0")
	return b.String()
}

// Alone returns a script for bash -c that makes an image's files of a packed toolchain, and the text
// that activates the toolchain in that image. Its arguments are the toolchain's file, the lock and that text.
func (s Script) Alone(root string) (script, activation string) {
	b := builder{features: map[string]bool{"cuda": s.Toolchain.HasCUDA()}}
	b.part("activation")
	return helper(root, "packed", "alone").String(), b.String() + "_prefix=/media/gsub; use_toolchain"
}

// Modules returns a script for bash -c that loads its arguments. If they do not load it prints the
// modules that there are and fails; on a host with no module command it succeeds.
func Modules(modulesInit string) string {
	b := builder{features: map[string]bool{"site_modules": modulesInit != ""}}
	b.lines("_site_modules="+template(modulesInit), `die() { type module &>/dev/null || exit 0; module -t avail 2>&1; exit 1; }`)
	b.part("modules")
	b.lines(`load_modules "$@"`)
	return b.String()
}

// Activate returns text for bash or zsh to evaluate, which makes the changes and defines
// gsub_deactivate to undo them.
func Activate(changes []modules.Change) string {
	assign := func(name, value string, set bool) string {
		if !set {
			return "unset " + name + "\n"
		}
		// Single quotes are the one form that the two shells read alike.
		return "export " + name + "='" + strings.ReplaceAll(value, "'", `'\''`) + "'\n"
	}
	var do, undo string
	for _, c := range changes {
		do, undo = do+assign(c.Name, c.Value, c.Set), undo+assign(c.Name, c.Old, c.Was)
	}
	return do + "gsub_deactivate() {\n" + undo + "unset -f gsub_deactivate\n}\n"
}

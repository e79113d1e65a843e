// Package cluster runs a command as an ordinary user on a cluster made of namespaces:
// a login host and two compute nodes, with real Slurm and real Grid Engine.
package cluster

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
)

//go:embed boot
var boot embed.FS

// Bin is where Config.Programs are found on the login host, which has it on PATH.
const Bin = "/usr/local/bin"

// Checkout is where the cluster sees Config.Checkout, read-only.
const Checkout = "/opt/gsub"

// Config says what to run on the login host.
type Config struct {
	Checkout string   // the source tree
	Programs []string // files to put in Bin
	Dir      string   // where Command starts; the user's home if empty
	Command  []string
}

// Inside reports whether this process runs on the test cluster.
func Inside() bool { return os.Getenv("GSUB_TEST_CLUSTER") != "" }

// Check says why the cluster cannot start on this machine, or returns nil.
func Check() error {
	if os.Geteuid() != 0 {
		return errors.New("the test cluster needs root")
	}
	for _, program := range []string{"/usr/sbin/slurmctld", "/usr/sbin/sge_qmaster", "micromamba"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("the test cluster needs %s; `make setup` installs it", program)
		}
	}
	return nil
}

// Run starts the cluster, runs the command and returns its exit status. Nothing is left behind.
func Run(c Config) (status int, err error) {
	if err := Check(); err != nil {
		return 0, err
	}
	state, err := os.MkdirTemp("/var/tmp", "gsub-cluster-")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(state)) }()
	micromamba, _ := exec.LookPath("micromamba")
	if err := stage(filepath.Join(state, "opt"), append(c.Programs, micromamba)); err != nil {
		return 0, err
	}

	login := exec.Command("bash", append([]string{filepath.Join(state, "opt/boot/login.sh"), state, c.Checkout}, c.Command...)...)
	login.Env = []string{"PATH=" + os.Getenv("PATH"), "TERM=" + os.Getenv("TERM"), "CLUSTER_DIR=" + c.Dir, "CLUSTER_MIRROR=http://" + mirrorAddress}
	login.Stdin, login.Stdout, login.Stderr = os.Stdin, os.Stdout, os.Stderr
	login.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWPID | syscall.CLONE_NEWIPC,
		Pdeathsig:  syscall.SIGKILL,
	}
	runtime.LockOSThread() // Pdeathsig follows the thread that started the child
	defer runtime.UnlockOSThread()
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	if err := login.Start(); err != nil {
		return 0, err
	}
	go func() {
		<-stop
		_ = login.Process.Kill()
	}()
	if err = serveMirror(login.Process.Pid); err != nil {
		_ = login.Process.Kill()
	}
	_ = login.Wait() // the status is the result
	return login.ProcessState.ExitCode(), err
}

func stage(dir string, programs []string) error {
	if err := errors.Join(os.CopyFS(dir, boot), os.Mkdir(filepath.Join(dir, "bin"), 0o755)); err != nil {
		return err
	}
	if out, err := exec.Command("install", append([]string{"-t", filepath.Join(dir, "bin")}, programs...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

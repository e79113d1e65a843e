package tests

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

var (
	faultRounds = flag.Int("rounds", 3, "rounds of the fault run; the fourth restarts Grid Engine, whose nodes take a minute to return")
	faultSeed   = flag.Uint64("seed", 1, "seed of the fault run")
)

// Each job notes that it began, checks its toolchain or image, and notes that it ended. The notes lie on another disk.
const faultyProject = `
mkdir -p package/share notes; head -c 3M /dev/urandom >package/share/data; /opt/gsub/tests/helpers/make-package channel tool 1.0 package
/opt/gsub/tests/helpers/make-rootfs root sha256sum; cp package/share/data root; tar -cf image.tar -C root .
cat >job.toml <<END
command = '''echo x >>$PWD/notes/\$GSUB_RUN.began; sum=\$(sha256sum <\${CONDA_PREFIX:+\$CONDA_PREFIX/share}/data) || exit
[ "\$sum" = "$(sha256sum <root/data)" ] || echo x >$PWD/notes/\$GSUB_RUN.damaged; sleep 1; echo x >$PWD/notes/\$GSUB_RUN.ended'''
END
gsub site set mirror "$PWD/channel"; gsub site set shared /work; gsub site set container_runtime /opt/gsub/.tools/runtimes/apptainer/bin/apptainer`

// TestFaults submits sixteen jobs at once in each round, kills some of those gsubs at random moments, and
// adds one fault of the cluster's. It runs before the parallel tests, whose schedulers it restarts.
func TestFaults(t *testing.T) {
	needCluster(t)
	random := rand.New(rand.NewPCG(*faultSeed, 0))
	for round := range *faultRounds {
		fault := []string{"full disk", "slurm restart", "lost node", "gridengine restart"}[round%4]
		t.Run(fmt.Sprint(round, " ", fault), func(t *testing.T) { faultRound(t, random, fault) })
	}
}

func faultRound(t *testing.T, random *rand.Rand, fault string) {
	project, _ := os.MkdirTemp("/work/alice", "faults")
	work, _ := os.MkdirTemp("/tight", "work")
	defer exec.Command("rm", "-rf", work, project).Run() //nolint:errcheck // the next round would show it
	environ := append(os.Environ(), "HOME="+project, "GSUB_WORK="+work, "GSUB_SCHEDULER=slurm", "SLURM_CONF=/etc/slurm/ledger/slurm.conf")
	if strings.HasPrefix(fault, "gridengine") {
		environ = append(environ, "GSUB_SCHEDULER=gridengine")
	}
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = project, environ, &syscall.SysProcAttr{Setpgid: true}
		return cmd
	}
	if out, err := command("bash", "-ec", faultyProject).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	submit := func(i int) *exec.Cmd {
		return command("gsub", "job.toml", "--set", fmt.Sprint("name=j", i), "--set", "resources.queue=pascal", "--set", []string{"toolchain.conda=tool", "container.image=image.tar"}[i%2])
	}
	moment := func() time.Duration { return time.Duration(random.IntN(2500)) * time.Millisecond }

	var all sync.WaitGroup
	accepted := make([]string, 18)
	for i := range 16 {
		cmd, killAt, doomed := submit(i), moment(), random.IntN(3) == 0
		all.Go(func() {
			var id strings.Builder
			cmd.Stdout, cmd.WaitDelay = &id, time.Second
			if cmd.Start() == nil && doomed {
				defer time.AfterFunc(killAt, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }).Stop()
			}
			if cmd.Wait() == nil {
				accepted[i] = strings.TrimSpace(id.String())
			}
		})
	}
	time.Sleep(moment())
	if out, err := command("bash", "-c", map[string]string{
		"full disk":          "cat /dev/zero >$GSUB_WORK/filler; sleep 2; rm $GSUB_WORK/filler",
		"slurm restart":      "echo restart_ledger >/run/faults; cat /run/faults.done",
		"gridengine restart": "echo restart_gridengine >/run/faults; cat /run/faults.done",
		"lost node":          "ssh -i /home/alice/.ssh/id_ed25519 bob@login \"export SLURM_CONF=$SLURM_CONF; scontrol update node=node1 state=down reason=test; sleep 1; scontrol update node=node1 state=resume; true\"",
	}[fault]).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	all.Wait()
	for i := 16; i < 18; i++ { // what the faults left must not stop the next jobs
		cmd := submit(i)
		cmd.Args = append(cmd.Args, "--wait")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, out)
		}
	}

	type status struct{ ID, Name, State, Reason string }
	var statuses []status
	for deadline := time.Now().Add(90 * time.Second); ; time.Sleep(500 * time.Millisecond) {
		out, err := command("gsub", "status", "--json").Output()
		if err != nil || json.Unmarshal(out, &statuses) != nil || time.Now().After(deadline) {
			t.Fatalf("%v: %s", err, out)
		} else if !slices.ContainsFunc(statuses, func(s status) bool { return s.State == "queued" || s.State == "running" }) {
			break
		}
	}
	noted := func(id, what string) int {
		text, _ := os.ReadFile(project + "/notes/" + id + "." + what)
		return strings.Count(string(text), "\n")
	}
	names, listed := map[string]int{}, map[string]bool{"": true}
	for _, s := range statuses {
		names[s.Name] += noted(s.ID, "began")
		if listed[s.ID] = true; names[s.Name] > 1 || noted(s.ID, "damaged") > 0 || s.State == "succeeded" && noted(s.ID, "ended") == 0 {
			t.Errorf("%+v ran %d times, found damage %d times and ended %d times", s, names[s.Name], noted(s.ID, "damaged"), noted(s.ID, "ended"))
		}
	}
	notes, _ := os.ReadDir(project + "/notes")
	for _, note := range notes {
		id, _, _ := strings.Cut(note.Name(), ".")
		accepted = append(accepted, id)
	}
	for _, id := range accepted {
		if !listed[id] {
			t.Errorf("run %s is lost from status", id)
		}
	}
}

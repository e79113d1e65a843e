package usage

import (
	"bytes"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// processes finds a job's processes on this node: those below its script, and those that carry its
// mark in their environment, as what srun or a daemon started does.
type processes struct {
	root int
	mark []byte
	ours map[int]bool // of each process that was there last time

	ticks             map[int]float64
	resident, sharing float64 // the sum of the resident sets when the share that is not counted twice was last measured
}

const ticksPerSecond = 100 // what /proc counts in, on every architecture that gsub runs on

func read(pid int, name string) []byte {
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name) // it may have ended
	return text
}

// stat returns the fields of /proc/PID/stat from the third on.
func stat(pid int) []string {
	text := read(pid, "stat")
	return strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
}

func mib(text []byte, key string) float64 {
	_, rest, _ := bytes.Cut(text, []byte("\n"+key+":"))
	digits, _, _ := bytes.Cut(rest, []byte("kB"))
	n, _ := strconv.ParseFloat(string(bytes.TrimSpace(digits)), 64)
	return n / 1024
}

func (p *processes) list() []int {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	now := map[int]bool{p.root: true, os.Getpid(): false}
	var belongs func(pid int) bool
	belongs = func(pid int) bool {
		if ours, decided := now[pid]; decided {
			return ours
		}
		ours, known := p.ours[pid]
		var owner syscall.Stat_t
		if !known && syscall.Stat("/proc/"+strconv.Itoa(pid), &owner) == nil && int(owner.Uid) == os.Getuid() {
			parent := 0
			if f := stat(pid); len(f) > 1 {
				parent, _ = strconv.Atoi(f[1])
			}
			ours = parent != os.Getpid() && (parent > 1 && belongs(parent) || bytes.Contains(read(pid, "environ"), p.mark))
		}
		now[pid] = ours
		return ours
	}
	var pids []int
	for _, name := range names {
		if name[0] <= '9' {
			if pid, _ := strconv.Atoi(name); belongs(pid) {
				pids = append(pids, pid)
			}
		}
	}
	p.ours = now
	return pids
}

// measure returns the CPU seconds used since the last call, and the MiB in use.
func (p *processes) measure() (seconds, memory float64) {
	pids, ticks, resident, files, highest := p.list(), map[int]float64{}, 0.0, 0.0, 0.0
	if !slices.Contains(pids, p.root) {
		return math.NaN(), math.NaN()
	}
	for _, pid := range pids {
		if f := stat(pid); len(f) > 14 {
			for _, field := range f[11:15] { // its own time, and that of the children that it has waited for
				n, _ := strconv.ParseFloat(field, 64)
				ticks[pid] += n
			}
		}
		seconds += ticks[pid]
		status := read(pid, "status")
		// Pages of files can be dropped, so they do not count against a limit.
		files, resident = files+mib(status, "RssFile"), resident+mib(status, "VmRSS")
		highest = max(highest, mib(status, "VmHWM")-mib(status, "VmRSS"))
	}
	for _, before := range p.ticks {
		seconds -= before
	}
	p.ticks, resident = ticks, resident-files
	// Forked workers share their parent's pages. Finding how many is slow, so it waits for a change.
	if math.Abs(resident-p.resident) > p.resident/10 {
		own := 0.0
		for _, pid := range pids {
			shares := read(pid, "smaps_rollup")
			own += mib(shares, "Pss") - mib(shares, "Pss_File")
		}
		if p.resident, p.sharing = resident, min(own/resident, 1); own == 0 { // kernels before 4.14
			p.sharing = 1
		}
	}
	return max(seconds, 0) / ticksPerSecond, resident*p.sharing + highest
}

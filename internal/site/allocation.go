package site

import (
	"os"
	"strconv"
	"strings"
)

// Allocation is a job that gsub itself runs in, such as one from qlogin or salloc.
type Allocation struct {
	OnNode bool   // this host is its node
	Slurm  string // else the id of a Slurm job, whose node srun reaches
}

// CurrentAllocation returns the allocation that this process is in; the zero value if none.
func CurrentAllocation() Allocation {
	if id := os.Getenv("SLURM_JOB_ID"); id != "" && os.Getenv("SLURMD_NODENAME") == "" {
		return Allocation{Slurm: id}
	} else if id != "" || os.Getenv("PBS_JOBID") != "" {
		return Allocation{OnNode: true}
	}
	// qlogin sets no JOB_ID, but its shell descends from the job's shepherd.
	for pid := strconv.Itoa(os.Getppid()); pid != "0"; {
		stat, _ := os.ReadFile("/proc/" + pid + "/stat")
		name, rest, _ := strings.Cut(string(stat), ") ")
		f := strings.Fields(rest)
		if strings.Contains(name, "(sge_shepherd") {
			return Allocation{OnNode: true}
		} else if len(f) < 2 {
			break
		}
		pid = f[1]
	}
	return Allocation{OnNode: os.Getenv("JOB_ID") != "" && os.Getenv("SGE_JOB_SPOOL_DIR") != ""}
}

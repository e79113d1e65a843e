package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// measureTree counts the files under a folder, and their bytes.
func measureTree(dir string) (files int, bytes int64) {
	must(filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if info, _ := entry.Info(); err == nil && !entry.IsDir() {
			files, bytes = files+1, bytes+info.Size()
		}
		return err
	}))
	return files, bytes
}

// packed compares PyTorch's two forms. strace counts the calls on paths under the work directory, and
// slowfs stands in for a shared file system by adding 1 ms to each.
func packed() {
	const work = "/work/alice/torch"
	project("/work/alice/packed", "job.toml", `command = "python -c 'import time; t = time.time(); import torch; print(\"took\", int(1e6 * (time.time() - t)))'"
[toolchain]
python = "3.12"
conda = ["pytorch=*=cpu*"]
`)
	gsub := func(packed bool, args ...string) []string {
		return append(append([]string{"gsub"}, args...), "job.toml", "--scheduler=local", "--work="+work, fmt.Sprint("--set=toolchain.packed=", packed))
	}
	run(gsub(false, "render")...)
	install, pack := run(gsub(false, "prepare")...).took, run(gsub(true, "prepare")...).took
	report("packing", fmt.Sprintf("%.0f s against the install's %.0f s, so %.2f of that more", pack.Seconds(), install.Seconds(), pack.Seconds()/install.Seconds()-1), "1 at most", pack <= 2*install)
	many, unpacked := measureTree(work + "/gsub/toolchains")
	few, size := measureTree(work + "/gsub/images")
	report("the packed toolchain", fmt.Sprintf("%d files and %d MiB against %d and %d MiB, ratio %.2f", few, size>>20, many, unpacked>>20, float64(size)/float64(unpacked)), "5 files, 0.45", few <= 5 && size*100 <= unpacked*45)

	importing := func(packed bool, before ...string) func() time.Duration {
		return func() time.Duration {
			micros, err := strconv.Atoi(timed.FindStringSubmatch(run(append(before, gsub(packed, "submit")...)...).output)[1])
			must(err)
			return time.Duration(micros) * time.Microsecond
		}
	}
	ms := compare(5, importing(true), importing(false))
	note("import torch on a local disk", fmt.Sprintf("%.0f ms packed against %.0f, ratio %.2f", ms[0], ms[1], ms[0]/ms[1]))
	var calls [2]int
	for i, packed := range []bool{true, false} {
		importing(packed, "strace", "-f", "--seccomp-bpf", "-e", "trace=%file", "-o", "calls")()
		text, err := os.ReadFile("calls")
		must(err)
		calls[i] = strings.Count(string(text), `"`+work)
	}
	report("calls on paths under the work directory", fmt.Sprintf("%d for the whole job, against %d", calls[0], calls[1]), "200", calls[0] <= 200)
	run("gcc", "-shared", "-fPIC", "-O2", "-o", "slowfs.so", "/opt/gsub/tests/bench/testdata/slowfs.c")
	slow := []string{"env", "LD_PRELOAD=/work/alice/packed/slowfs.so", "SLOW=" + work}
	ms = compare(3, importing(true, slow...), importing(false, slow...))
	report("import torch with 1 ms for each", fmt.Sprintf("%.0f ms against %.0f, %.1f times faster", ms[0], ms[1], ms[1]/ms[0]), "3", ms[1] >= 3*ms[0])
	must(os.RemoveAll(work))
}

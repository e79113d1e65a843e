package main

import (
	"archive/tar"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"gsub/tests/cluster"
)

const apptainer = cluster.Checkout + "/.tools/runtimes/apptainer/bin/apptainer"

// push puts an image of these layers in the registry.
func push(ref string, layers ...string) {
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{Architecture: "amd64", OS: "linux", RootFS: v1.RootFS{Type: "layers"}})
	must(err)
	for _, file := range layers {
		layer, err := tarball.LayerFromFile(file)
		must(err)
		image, err = mutate.AppendLayers(image, layer)
		must(err)
	}
	to, err := name.ParseReference(ref)
	must(err)
	must(remote.Write(to, image))
}

// ownPeaks runs gsub and returns its own peak memory and that of its children, in MB.
func ownPeaks(args ...string) (own, children float64) {
	cmd := exec.Command("gsub", args...)
	must(cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	peak := func(pid string) float64 {
		status, _ := os.ReadFile("/proc/" + pid + "/status")
		var kB float64
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		_, _ = fmt.Sscan(rest, &kB)
		return kB / 1000
	}
	for pid := strconv.Itoa(cmd.Process.Pid); ; {
		select {
		case err := <-done:
			must(err)
			return own, children
		case <-time.After(100 * time.Millisecond):
			own = max(own, peak(pid))
			tasks, _ := os.ReadDir("/proc/" + pid + "/task")
			for _, task := range tasks {
				pids, _ := os.ReadFile("/proc/" + pid + "/task/" + task.Name() + "/children")
				for child := range strings.FieldsSeq(string(pids)) {
					children = max(children, peak(child))
				}
			}
		}
	}
}

// tenfold writes an archive with the entries of another under ten folders. Its files keep their sizes
// and are all zeros, which costs gsub's memory the same and spares the disk.
func tenfold(from, to string) {
	gzip := exec.Command("sh", "-c", `gzip -1 >"$0"`, to)
	pipe, err := gzip.StdinPipe()
	must(err)
	must(gzip.Start())
	out, zeros := tar.NewWriter(pipe), make([]byte, 1<<20)
	for copy := range 10 {
		in, err := os.Open(from)
		must(err)
		for r := tar.NewReader(in); ; {
			h, err := r.Next()
			if err != nil {
				break
			}
			if h.Name = fmt.Sprint(copy, "/", h.Name); h.Typeflag == tar.TypeLink {
				h.Linkname = fmt.Sprint(copy, "/", h.Linkname)
			}
			h.Format = tar.FormatUnknown
			must(out.WriteHeader(h))
			for left := h.Size; left > 0; left -= int64(len(zeros)) {
				_, err := out.Write(zeros[:min(left, int64(len(zeros)))])
				must(err)
			}
		}
		must(in.Close())
	}
	must(out.Close())
	must(pipe.Close())
	must(gzip.Wait())
}

func convert() {
	const dir = "/work/alice/convert"
	project(dir, "zstd.toml", `image_compression = "zstd"`)
	defer os.RemoveAll(dir)
	run("env", "HOME="+dir, "MAMBA_ROOT_PREFIX="+dir+"/mamba", "micromamba", "create", "-y", "-p", dir+"/root/opt/conda", "-c", "conda-forge", "python=3.12", "pytorch=*=cpu*")
	run("bash", "-c", cluster.Checkout+"/tests/helpers/make-rootfs base && tar -czf base.tgz -C base . && tar -cf root.tar -C root . && gzip -1 <root.tar >root.tgz && rm -rf root mamba")
	registry := exec.Command(cluster.Checkout+"/tests/helpers/registry", dir+"/store", dir+"/address")
	must(registry.Start())
	defer func() { _ = registry.Process.Kill() }()
	address := strings.TrimSpace(run("bash", "-c", "until cat address 2>/dev/null; do sleep 0.1; done").output)
	push(address+"/torch:1", "base.tgz", "root.tgz")
	ref := "docker://" + address + "/torch:1"

	// Each contender starts with an empty cache.
	pull := func(args ...string) (seconds, mib float64) {
		run("bash", "-c", "rm -rf out.sif work cache; sync")
		seconds = run(args...).took.Seconds()
		info, err := os.Stat("out.sif")
		must(err)
		return seconds, float64(info.Size()) / (1 << 20)
	}
	ours := []string{"gsub", "image", "pull", ref, "-o", "out.sif", "--arch=amd64", "--work=" + dir + "/work"}
	theirs := []string{"env", "APPTAINER_CACHEDIR=" + dir + "/cache", apptainer, "build", "--no-https"}
	gzipTime, gzipSize := pull(ours...)
	zstdTime, zstdSize := pull(append(ours, "--site=zstd.toml")...)
	defaultTime, defaultSize := pull(append(theirs, "out.sif", ref)...)
	alikeTime, _ := pull(append(theirs, "--mksquashfs-args", "-comp gzip -Xcompression-level 1", "out.sif", ref)...)
	info, err := os.Stat("root.tar")
	must(err)
	note("the image", fmt.Sprintf("%d MiB unpacked", info.Size()>>20))
	report("conversion", fmt.Sprintf("%.1f s against apptainer build's %.1f s, ratio %.3f", gzipTime, defaultTime, gzipTime/defaultTime), "0.15 at most", gzipTime <= 0.15*defaultTime)
	report("its size", fmt.Sprintf("%.0f MiB against %.0f MiB, ratio %.3f", gzipSize, defaultSize, gzipSize/defaultSize), "1.15 at most", gzipSize <= 1.15*defaultSize)
	report("against apptainer build with our compression", fmt.Sprintf("%.1f s, ratio %.2f", alikeTime, gzipTime/alikeTime), "under 1", gzipTime < alikeTime)
	note("with zstd", fmt.Sprintf("%.1f s, ratio %.3f; %.0f MiB, ratio %.3f", zstdTime, zstdTime/defaultTime, zstdSize, zstdSize/defaultSize))

	own, squash := ownPeaks(ours[1:]...)
	tenfold("root.tar", "large.tgz")
	push(address+"/torch:1", "base.tgz", "large.tgz")
	ownLarge, squashLarge := ownPeaks(ours[1:]...)
	report("gsub's memory", fmt.Sprintf("%.0f MB, and %.0f MB for ten times the files and bytes", own, ownLarge), "150 MB, and flat", ownLarge < 150 && ownLarge < 1.25*own)
	note("mksquashfs's memory", fmt.Sprintf("%.0f MB, and %.0f MB", squash, squashLarge))
}

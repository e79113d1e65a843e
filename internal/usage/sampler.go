// Package usage samples what a job uses on its node, and makes a report of the samples.
package usage

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"syscall"
	"time"

	"gsub/internal/gpu"
)

// Sampler watches one job on this node.
type Sampler struct {
	Script   int    // the pid of the job's script
	Mark     string // a NAME=VALUE that only the job's processes have
	GPUs     gpu.Reader
	Asked    int
	Visible  string // CUDA_VISIBLE_DEVICES
	Assigned bool   // that variable is set

	found map[int]bool // with no assignment, the GPUs on which the job has been seen
}

// Run samples until the script has ended.
func (s *Sampler) Run(to io.Writer) error {
	job := processes{root: s.Script, mark: []byte("\x00" + s.Mark + "\x00")}
	log, began, last := Log{To: to}, time.Now(), time.Now()
	job.measure()
	for pause := time.Second / 2; ; {
		time.Sleep(pause)
		now := time.Now()
		seconds, memory := job.measure()
		if math.IsNaN(memory) {
			return nil
		}
		if err := log.Add(now.Sub(began).Seconds(), seconds/now.Sub(last).Seconds(), memory, s.gpus(job.ours)); err != nil {
			return err
		}
		// However slow the driver or large the job, sampling takes half a second and then a 300th of a core.
		age := time.Since(began)
		last, pause = now, max(min(age/12, 5*time.Second), time.Second, min((ownTime()-time.Second/2)*300-age, time.Minute))
	}
}

func ownTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var used syscall.Rusage
		_ = syscall.Getrusage(who, &used)
		total += time.Duration(used.Utime.Nano() + used.Stime.Nano())
	}
	return total
}

// gpus returns the job's own GPUs. NVML lists other jobs' too.
func (s *Sampler) gpus(ours map[int]bool) []gpu.Device {
	if s.Asked == 0 {
		return nil
	}
	devices, _ := s.GPUs(!s.Assigned && len(s.found) < s.Asked) // what cannot be read is not measured
	if s.Assigned {
		return gpu.Assigned(devices, s.Visible)
	} else if s.found == nil {
		s.found = map[int]bool{}
	}
	for _, d := range devices {
		if len(devices) <= s.Asked || slices.ContainsFunc(d.Processes, func(pid int) bool { return ours[pid] }) {
			s.found[d.Index] = true
		}
	}
	return slices.DeleteFunc(devices, func(d gpu.Device) bool { return !s.found[d.Index] })
}

// Log writes samples as lines, ever fewer as a job ages. A line has the seconds since the start, cores and
// MiB, then INDEX:USE:MIB:TOTAL:WATTS for each GPU: means since the line before, but the most memory.
type Log struct {
	To io.Writer

	written, last, peak float64
	samples             []sample
}

type sample struct {
	at, span, cores, memory float64
	gpus                    []gpu.Device
}

// Add takes one sample. A new peak of memory is written at once, since the job may be killed for it.
func (l *Log) Add(at, cores, memory float64, gpus []gpu.Device) error {
	l.samples, l.last = append(l.samples, sample{at, at - l.last, cores, memory, gpus}), at
	if at-l.written < min(at/50, 60) && memory <= l.peak*1.05 {
		return nil
	}
	s := merge(l.samples)
	line := fmt.Sprintf("%.1f %.2f %.0f", at, s.cores, s.memory)
	for _, d := range s.gpus {
		line += fmt.Sprintf(" %d:%.0f:%.0f:%.0f:%.0f", d.Index, d.Use, d.Memory, d.Total, d.Watts)
	}
	l.samples, l.written, l.peak = nil, at, max(l.peak, s.memory)
	_, err := io.WriteString(l.To, strings.ReplaceAll(line, "NaN", "-")+"\n")
	return err
}

// tally gathers the measured values of one figure.
type tally struct{ sum, span, peak float64 }

func (t *tally) add(value, span float64) {
	if !math.IsNaN(value) {
		t.sum, t.span, t.peak = t.sum+value*span, t.span+span, max(t.peak, value)
	}
}

func (t tally) mean() float64 { return t.sum / t.span } // NaN with no values
func (t tally) most() float64 { return t.peak + 0*t.mean() }

func merge(samples []sample) sample {
	var cores, memory tally
	var all sample
	figures := map[int]*[4]tally{}
	for _, s := range samples {
		all.at, all.span = s.at, all.span+s.span
		cores.add(s.cores, s.span)
		memory.add(s.memory, s.span)
		for _, d := range s.gpus {
			if figures[d.Index] == nil {
				figures[d.Index], all.gpus = new([4]tally), append(all.gpus, d)
			}
			for i, value := range []float64{d.Use, d.Memory, d.Total, d.Watts} {
				figures[d.Index][i].add(value, s.span)
			}
		}
	}
	all.cores, all.memory = cores.mean(), memory.most()
	for i, d := range all.gpus {
		f := figures[d.Index]
		all.gpus[i] = gpu.Device{Index: d.Index, Use: f[0].mean(), Memory: f[1].most(), Total: f[2].most(), Watts: f[3].mean()}
	}
	return all
}

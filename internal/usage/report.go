package usage

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"gsub/internal/gpu"
)

// Figure is a measurement; NaN, and null in JSON, where there is none.
type Figure float64

// Known reports whether the figure was measured.
func (f Figure) Known() bool { return !math.IsNaN(float64(f)) && !math.IsInf(float64(f), 0) }

// MarshalJSON implements json.Marshaler.
func (f Figure) MarshalJSON() ([]byte, error) {
	if !f.Known() {
		return []byte("null"), nil
	}
	return strconv.AppendFloat(nil, math.Round(float64(f)*100)/100, 'f', -1, 64), nil
}

// Series is one figure over a job's time, in up to 40 equal steps.
type Series struct {
	Mean  Figure   `json:"mean"`
	Peak  Figure   `json:"peak"`
	Steps []Figure `json:"steps"`
}

// Node is what a job used on one node.
type Node struct {
	Node    string `json:"node"`
	Seconds Figure `json:"seconds"`
	Cores   Series `json:"cores"`
	Memory  Series `json:"memory_mib"`
	GPUs    []GPU  `json:"gpus"`
}

// GPU is the use of one of the job's GPUs.
type GPU struct {
	Index  int    `json:"index"`
	Use    Series `json:"use_percent"`
	Memory Series `json:"memory_mib"`
	Total  Figure `json:"total_mib"`
	Energy Figure `json:"energy_wh"`
}

func parse(text string) []sample {
	var samples []sample
	last := 0.0
	for line := range strings.Lines(text) {
		var f []float64
		for _, word := range strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == ':' || r == '\n' }) {
			n, err := strconv.ParseFloat(word, 64)
			if err != nil || n < 0 || n > 1e12 {
				n = math.NaN()
			}
			f = append(f, n)
		}
		if !strings.HasSuffix(line, "\n") || len(f)%5 != 3 || math.IsNaN(f[0]) || f[0] <= last {
			continue
		}
		s := sample{at: f[0], span: f[0] - last, cores: f[1], memory: f[2]}
		for g := range slices.Chunk(f[3:], 5) {
			s.gpus = append(s.gpus, gpu.Device{Index: int(g[0]), Use: g[1], Memory: g[2], Total: g[3], Watts: g[4]})
		}
		samples, last = append(samples, s), s.at
	}
	return samples
}

// Read makes the report of one node's log. It reports false if that has no sample.
func Read(node, text string) (Node, bool) {
	samples := parse(text)
	if len(samples) == 0 {
		return Node{}, false
	}
	whole := merge(samples)
	n := Node{
		Node: node, Seconds: Figure(whole.at), GPUs: []GPU{},
		Cores:  series(samples, tally.mean, func(s sample) float64 { return s.cores }),
		Memory: series(samples, tally.most, func(s sample) float64 { return s.memory }),
	}
	for _, d := range whole.gpus {
		of := func(figure func(gpu.Device) float64) func(sample) float64 {
			return func(s sample) float64 {
				if i := slices.IndexFunc(s.gpus, func(o gpu.Device) bool { return o.Index == d.Index }); i >= 0 {
					return figure(s.gpus[i])
				}
				return math.NaN()
			}
		}
		var power tally
		for _, s := range samples {
			power.add(of(func(d gpu.Device) float64 { return d.Watts })(s), s.span)
		}
		n.GPUs = append(n.GPUs, GPU{
			Index: d.Index, Total: Figure(d.Total), Energy: Figure(power.mean() * power.span / 3600),
			Use:    series(samples, tally.mean, of(func(d gpu.Device) float64 { return d.Use })),
			Memory: series(samples, tally.most, of(func(d gpu.Device) float64 { return d.Memory })),
		})
	}
	return n, true
}

func series(samples []sample, ofStep func(tally) float64, figure func(sample) float64) Series {
	var whole tally
	steps := make([]tally, min(len(samples), 40))
	width := samples[len(samples)-1].at / float64(len(steps))
	for _, s := range samples {
		value := figure(s)
		whole.add(value, s.span)
		for i := int((s.at - s.span) / width); i < len(steps) && float64(i)*width < s.at; i++ {
			if overlap := min(s.at, float64(i+1)*width) - max(s.at-s.span, float64(i)*width); overlap > 0 {
				steps[i].add(value, overlap)
			}
		}
	}
	result := Series{Mean: Figure(whole.mean()), Peak: Figure(whole.most())}
	for _, step := range steps {
		result.Steps = append(result.Steps, Figure(ofStep(step)))
	}
	return result
}

// Sparkline draws the series against a full scale, or its own peak if that is higher. A gap was not measured.
func (s Series) Sparkline(full float64) string {
	bars := []rune("▁▂▃▄▅▆▇█")
	if !Figure(full).Known() {
		full = 0
	}
	var line []rune
	for _, step := range s.Steps {
		if step.Known() {
			line = append(line, bars[int(math.Round(7*float64(step)/max(full, float64(s.Peak), 1e-9)))])
		} else {
			line = append(line, ' ')
		}
	}
	return string(line)
}

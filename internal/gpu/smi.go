package gpu

import (
	"cmp"
	"regexp"
	"strings"

	"gsub/internal/proc"
)

// Device is one GPU as nvidia-smi lists it.
type Device struct {
	Model      string
	Driver     string
	Capability string
}

var number = regexp.MustCompile(`^\d+(\.\d+)+$`)

// ParseDevices reads rows of "name, driver_version[, compute_cap]" and passes over anything else.
func ParseDevices(text string) []Device {
	var devices []Device
	for _, line := range proc.Lines(text) {
		if f := append(strings.Split(line, ", "), ""); len(f) >= 3 && number.MatchString(f[1]) {
			devices = append(devices, Device{Model: f[0], Driver: f[1], Capability: cmp.Or(number.FindString(f[2]), Capability(f[0]))})
		}
	}
	return devices
}

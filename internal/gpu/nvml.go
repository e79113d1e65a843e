//go:build cgo

package gpu

import (
	"cmp"
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// openNVML returns nil where the library, by default the driver's, does not start.
func openNVML(path string) Reader {
	library := nvml.New(nvml.WithLibraryPath(cmp.Or(path, "libnvidia-ml.so.1")))
	if library.Init() != nvml.SUCCESS {
		return nil
	}
	// A call of a function that the driver lacks kills the process.
	has := func(symbol string) bool { return library.Extensions().LookupSymbol(symbol) == nil }
	newMemory := has("nvmlDeviceGetMemoryInfo_v2")
	driver, _ := library.SystemGetDriverVersion()
	count, _ := library.DeviceGetCount()
	var handles []nvml.Device
	var known []Device
	for index := range count {
		handle, result := library.DeviceGetHandleByIndex(index)
		if result != nvml.SUCCESS { // another job's, or broken
			continue
		}
		d := unmeasured()
		d.Index, d.Driver = index, driver
		d.UUID, _ = handle.GetUUID()
		d.Model, _ = handle.GetName()
		if major, minor, result := handle.GetCudaComputeCapability(); result == nvml.SUCCESS {
			d.Capability = fmt.Sprintf("%d.%d", major, minor)
		}
		handles, known = append(handles, handle), append(known, d)
	}
	return func(withProcesses bool) ([]Device, error) {
		devices := append([]Device{}, known...)
		for i, handle := range handles {
			measure(&devices[i], handle, newMemory)
			if withProcesses {
				running, _ := handle.GetComputeRunningProcesses()
				for _, p := range running {
					devices[i].Processes = append(devices[i].Processes, int(p.Pid))
				}
			}
		}
		return devices, nil
	}
}

func measure(d *Device, handle nvml.Device, newMemory bool) {
	if rates, result := handle.GetUtilizationRates(); result == nvml.SUCCESS {
		d.Use = float64(rates.Gpu)
	}
	if milliwatts, result := handle.GetPowerUsage(); result == nvml.SUCCESS {
		d.Watts = float64(milliwatts) / 1000
	}
	// The older call counts what the driver keeps for itself as used, and nvidia-smi does not.
	if newMemory {
		if m, result := handle.GetMemoryInfo_v2(); result == nvml.SUCCESS {
			d.Memory, d.Total = float64(m.Used>>20), float64(m.Total>>20)
		}
	} else if m, result := handle.GetMemoryInfo(); result == nvml.SUCCESS {
		d.Memory, d.Total = float64(m.Used>>20), float64(m.Total>>20)
	}
}

package runs

import (
	"regexp"
	"sync"
)

// rule tells a cause by a line of the log. In what, $1 stands for the pattern's first group that matched.
type rule struct {
	cause   string
	pattern string
	what    string
}

// The first rule that matches a line counts. Each has a real message in testdata/messages.txt.
var rules = []rule{
	{"host_memory", `oom[-_]kill event|[Ee]xceeded (job |step )?memory limit|job killed: v?mem |^(\S+\.)?_?(Array)?MemoryError\b|std::bad_alloc|Errno 12\] Cannot allocate memory|DataLoader worker .* is killed by signal: Killed|DefaultCPUAllocator: (can't allocate|not enough) memory`, "it ran out of host memory"},
	{"node_lost", `\*\*\* .* DUE TO NODE FAILURE`, "its node was lost"},
	{"preempted", `\*\*\* .* DUE TO PREEMPTION`, "it was preempted by a job of higher priority"},
	{"time_limit", `\*\*\* .* DUE TO TIME LIMIT|PBS: job killed: walltime`, "it reached its time limit"},
	{"cuda_memory", `CUDA (error: )?out of memory|CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation|cupy\.cuda\.memory\.OutOfMemoryError|OOM when allocating tensor|RESOURCE_EXHAUSTED: Out of memory|CU(BLAS|DNN)_STATUS_ALLOC_FAILED|cudaMalloc.*out of memory`, "CUDA ran out of memory"},
	{"driver", `driver version is insufficient|driver on your system is too old|cudaErrorInsufficientDriver|unsupported display driver / cuda driver combination|PTX was compiled with an unsupported toolchain|^gsub: driver \S+ on \S+ is too old`, "the node's driver is too old for the job's CUDA"},
	{"no_kernel_image", `no kernel image is available|CUDA_ERROR_NO_BINARY_FOR_GPU|^gsub: .* is too old a GPU`, "the job's CUDA code has no kernel image for this GPU"},
	{"no_gpu", `No CUDA GPUs are available|no CUDA-capable device is detected|Found no NVIDIA driver|^gsub: the job asked for \d+ GPU`, "the job did not get the GPUs that it needs"},
	{"cpu_build", `Torch not compiled with CUDA enabled`, "its PyTorch is a build without CUDA"},
	{"glibc", "version .(GLIBC_[\\d.]+)' not found \\(required by /\\.singularity\\.d/libs/", "the host's GPU libraries, which --nv brings into the container, need $1, and the image's glibc is older"},
	{"glibc", "version .((?:GLIBC|GLIBCXX|CXXABI)_[\\d.]+)' not found", "a program needs $1, which is newer than the library that it found"},
	{"missing_library", `(?:error while loading shared libraries|Error|error was|Error:.*): (\S+\.so[\d.]*): cannot open shared object file|^Unable to load any of \{([^,}]+)`, "the library $1 is missing"},
	{"missing_module", `(?:Error|/python[\d.]*): No module named '?([\w.]+)`, "the Python module $1 is missing"},
	{"missing_command", `(\S+): command not found$|exec: (\S+): not found$|^\S*sh: \d+: (\S+): not found$|^\S*sh: line \d+: (\./\S+): (?:No such file or directory|Permission denied)$`, "there is no command $1 that can be run"},
	{"shared_memory", `insufficient shared memory \(shm\)|out of shared memory|unable to write to file </torch_`, "/dev/shm is full"},
	{"quota", `(?i)Disk quota exceeded|No space left on device`, "a disk or a quota is full"},
	{"missing_file", `(?:FileNotFoundError:.*|can't open file )'([^']+)'|^\S+: (?:line \d+: )?(\S+): No such file or directory$`, "the file or program $1 is not there on the node"},
	{"no_network", `Temporary failure in name resolution|Could not resolve host|Network is unreachable`, "it tried to reach the network, and the node has no way out"},
	{"nccl_timeout", `Watchdog caught collective operation timeout|NCCL watchdog thread terminated|ProcessGroupNCCL's watchdog got stuck`, "a NCCL collective timed out"},
}

// fixes says what to do about each cause.
var fixes = map[string]string{
	"time_limit":      "raise resources.time, or give it more restarts under [checkpoint]",
	"host_memory":     "raise resources.memory, or use fewer data-loader workers",
	"cuda_memory":     "use smaller batches or mixed precision, or ask for a GPU with more memory with resources.gpu_type",
	"address_space":   "raise resources.memory to 32G or more, or leave the cap out with omit = [\"h_vmem\"] under [options]; on Slurm, lift ulimit -v in your own shell",
	"driver":          "ask for an older CUDA (`gsub prepare --update` takes one that fits the driver that jobs saw), an older image, or another queue",
	"no_kernel_image": "choose a build whose CUDA has code for this GPU, or another GPU with resources.gpu_type",
	"no_gpu":          "check resources.gpus and resources.queue; if they are right the node is faulty, so submit again and tell the administrator",
	"cpu_build":       "set resources.gpus, so that the toolchain is solved for CUDA, or use an image with a CUDA build",
	"glibc":           "use a newer base image; outside a container, take the package from conda-forge, or run the job in a container",
	"missing_library": "add the package that has it under [toolchain] (cuda and cudnn bring NVIDIA's), or load its module",
	"missing_module":  "add its package to conda or pip under [toolchain]; if it is your own code, check that it is in the project",
	"missing_command": "check its spelling and that it is executable, or add its package under [toolchain] or its module to modules",
	"shared_memory":   "use fewer data-loader workers, or raise resources.memory",
	"quota":           "free bytes or inodes, for which `gsub env gc` removes unused toolchains, or write somewhere with more room",
	"missing_file":    "check the path; nodes may not see your home, so keep data in the project or under the work directory",
	"no_network":      "download it in setup, which runs before the queue, where there is a network",
	"nccl_timeout":    "look further up the log for a rank that failed or fell behind; if there is none, set the site's nccl_interface, and run with NCCL_DEBUG = \"INFO\"",
	"node_lost":       "submit it again; with [checkpoint] it runs again by itself",
	"preempted":       "submit it again; with [checkpoint] it runs again by itself",
	"not_started":     "check that nodes see the work directory and any path in the reason; `gsub site probe` tells what they see",
	"parent":          "mend that run and `gsub retry` it, then this one",
	"tasks":           "`gsub status RUN --task N` explains one, and `gsub retry RUN` runs them again",
	"never_starts":    "cancel it, and change what the reason names; `gsub check` knows the limits",
}

// Compiling these takes a millisecond, which no submission should pay.
var patterns = sync.OnceValue(func() (compiled []*regexp.Regexp) {
	for _, r := range rules {
		compiled = append(compiled, regexp.MustCompile(r.pattern))
	}
	return compiled
})

# shellcheck shell=bash disable=SC2154

check_gpus() {
  local limit
  limit=$(ulimit -v)
  [[ $limit == unlimited ]] || ((limit >= 32 << 20)) || say "warning: address space is capped at $((limit >> 10)) MiB (ulimit -v), and CUDA can fail under 32 GiB"
  # Grid Engine may list the job's GPUs in a variable of the site's; a number with a dot is an amount. #: gridengine
  _ids=${!_gpu_variable:-$SGE_GPU} _ids=${_ids// /,} #: gridengine
  [[ ${CUDA_VISIBLE_DEVICES+set} || ! $_ids || $_ids == *.* ]] || export CUDA_VISIBLE_DEVICES=$_ids #: gridengine
  [[ ! $_ids =~ ^([A-Za-z]+[0-9]+,?)+$ || $CUDA_VISIBLE_DEVICES != "$_ids" ]] || CUDA_VISIBLE_DEVICES=${_ids//[A-Za-z]/} #: gridengine
  say "GPUs: ${CUDA_VISIBLE_DEVICES-none assigned, so all on this node are visible}; ulimit -v: $limit"
}

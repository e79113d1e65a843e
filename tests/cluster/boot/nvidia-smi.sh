#!/bin/bash
# A stand-in for nvidia-smi that answers --query-gpu for four GPUs, of which those in busy are in use.
# A test makes its own jobs see other hardware with assignments in $GSUB_WORK/gpu.
# shellcheck disable=SC1091,SC2034,SC2154
count=4 busy='' memory_total=16384
source /usr/local/gpu
[[ ! -f $GSUB_WORK/gpu ]] || source "$GSUB_WORK/gpu"
((count)) || { echo 'No devices were found'; exit 6; }
[[ $* != *--query-compute-apps* ]] || exit 0
for ((index = 0; index < count; index++)); do
  uuid=GPU-0000000$index utilization_gpu=0 memory_used=0 power_draw=30.00 row=''
  [[ $busy != *$index* ]] || utilization_gpu=98 memory_used=12000 power_draw=240.00
  [[ $* =~ --query-gpu=([a-z_.,]+) ]] || { echo "GPU $index: $name"; continue; }
  IFS=, read -ra fields <<<"${BASH_REMATCH[1]//./_}"
  for field in "${fields[@]}"; do row+=", ${!field}"; done
  echo "${row#, }"
done

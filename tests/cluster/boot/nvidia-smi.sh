#!/bin/bash
# A stand-in for nvidia-smi that lists four GPUs and answers --query-gpu.
# shellcheck disable=SC1091,SC2154
source /usr/local/gpu
for index in 0 1 2 3; do
  if [[ $1 == --query-gpu=* ]]; then
    IFS=, read -ra fields <<<"${1#*=}"
    row=
    for field in "${fields[@]}"; do row+=", ${!field}"; done
    echo "${row#, }"
  else
    echo "GPU $index: $name"
  fi
done

#!/bin/bash
# Runs on the test cluster: installs and trains the two large examples, on both schedulers.
# The cluster's GPUs are stand-ins, so the CUDA builds train on the CPU.
set -euo pipefail
cp -r /opt/gsub/examples ~
cd ~/examples
for job in tensorflow pytorch; do
  for scheduler in slurm gridengine; do
    gsub "$job.toml" --scheduler "$scheduler" --follow | tee "$job.log"
    grep -q 'built for CUDA' "$job.log"
    grep -Eq '^accuracy (0\.9|1\.0)' "$job.log"
  done
  gsub env verify
  gsub env gc
done

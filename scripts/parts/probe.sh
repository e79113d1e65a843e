# shellcheck shell=bash disable=SC2154
{
  uname -m
  getconf GNU_LIBC_VERSION || echo unknown
  if [[ -e $_witness ]]; then echo shared; else echo hidden; fi
  # Drivers before 510 do not know compute_cap.
  nvidia-smi --query-gpu=name,driver_version,compute_cap --format=csv,noheader || nvidia-smi --query-gpu=name,driver_version --format=csv,noheader
} >"$GSUB_OUT/facts" || true

# shellcheck shell=bash disable=SC2154
fact() { local IFS=$'\t'; printf '%s\n' "$*"; }
holds() { if "${@:2}" &>/dev/null; then fact "$1" true; else fact "$1" false; fi; }
{
  fact arch "$(uname -m)"
  fact glibc "$(getconf GNU_LIBC_VERSION)"
  # Drivers before 510 do not know compute_cap.
  { "$_gsub" node gpus || nvidia-smi --query-gpu=name,driver_version,compute_cap --format=csv,noheader ||
    nvidia-smi --query-gpu=name,driver_version --format=csv,noheader; } | sed 's/^/gpu\t/'
  for ((i = 0; i < ${#_witnesses[@]}; i++)); do
    fact witness "$i" "$(timeout 20 stat -c %i "${_witnesses[i]}")" "$([[ -w ${_witnesses[i]%/*} ]] && echo writable)"
  done
  fact tmp "$(readlink -e "$TMPDIR/..")" "$(df -Pk "$TMPDIR" | awk 'NR == 2 {print $4}')"
  ! type curl &>/dev/null || holds network curl -sIk --max-time 8 "$_url"
  ! type unshare &>/dev/null || holds user_namespaces unshare -U true
  holds fuse test -w /dev/fuse
  runtime=$(type -P apptainer || type -P singularity) && fact runtime "$runtime" "$("$runtime" buildcfg | grep -c SUID_INSTALL=1)"
  fact address_space "$(ulimit -v)"
  fact locked_memory "$(ulimit -H -l)"
} >"$GSUB_OUT/facts" 2>/dev/null || true

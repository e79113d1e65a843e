#!/bin/bash
# Written by gsub: format 1, scheduler slurm, site detected
# Change the job file, not this. To run it without gsub, in the project folder: sbatch THIS_FILE
#SBATCH --job-name=hello
# shellcheck disable=SC1003,SC1090,SC1091,SC1111,SC1112,SC2016,SC2064,SC2088,SC2153,SC2154

job() {
  run_bash "echo \"it's \$HOSTNAME\""
}

scheduler_id=${SLURM_JOB_ID:-$$} toolchain=''
say() { printf 'gsub: %s\n' "$*" >&2; }
die() { say "$*"; [[ ! -d $run ]] || printf '%s\n' "$*" >"$run/error"; exit 125; }
run_bash() { exec "$BASH" -c "trap exit TERM INT HUP; trap : USR1 USR2; $1"; }

start() { [[ $mode == prepare ]] || job; }

# The job gets a home if it has none, and a TMPDIR where programs can run and sockets fit.
make_folders() {
  for dir in "$WORK" "/work/$USER" "$SCRATCH" "/scratch/$USER"; do [[ $GSUB_WORK || ! -d $dir || ! -w $dir ]] || GSUB_WORK=$dir; done
  [[ $GSUB_WORK == /* ]] || die 'found no work directory; export GSUB_WORK, the full path of a folder that nodes see'
  root=$GSUB_WORK/gsub
  [[ $mode == prepare ]] || export GSUB_OUT=${run:=$root/runs/$GSUB_RUN}/out
  (umask 077 && exec mkdir -p "$root"/{home,tmp} "${GSUB_OUT:-$root}") || die "cannot write to $root on $HOSTNAME"
  for dir in "$SLURM_TMPDIR" "$TMPDIR" /tmp /var/tmp /dev/shm "$root/tmp"; do
    [[ $dir == /* ]] && tmp=$(mktemp -d "$dir/gsub.XXXXXX") && litter+=("$tmp") && echo >"$tmp/.x" && chmod +x "$tmp/.x" && [[ -x $tmp/.x ]] && break
  done 2>/dev/null || die "no temporary folder on $HOSTNAME has room and lets programs run"
  ((${#tmp} > 50)) && ln -sT "$tmp" "/tmp/${tmp##*/}" && tmp=/tmp/${tmp##*/} && litter+=("$tmp")
  [[ -d $HOME && -w $HOME ]] || export HOME=$root/home
  export GSUB_WORK TMPDIR=$tmp TMP=$tmp TEMP=$tmp XDG_CACHE_HOME=$root/cache/jobs PYTHONUNBUFFERED=1
  export TRITON_CACHE_DIR=$tmp/triton CUDA_CACHE_PATH=$tmp/cuda CUPY_CACHE_DIR=$tmp/cupy # these race on shared disks
}

signal() { # NAME PID: the process and all below it
  local child children=''
  children=$(cat /proc/"$2"/task/*/children)
  kill "-$1" "$2"; for child in $children; do signal "$1" "$child"; done
} 2>/dev/null

finish() { # the exit record is there because accounting is often late or absent
  [[ $stop ]] || rm -rf "${litter[@]}"
  [[ ! -d $run ]] || { say "ended with status $code${stop:+, stopped by $stop}"; printf 'stop=%s\ncode=%s\n' "$stop" "$code" >"$run/exit"; }
  rm -rf "${litter[@]}"
  exit "$code"
}

main() { # [prepare | run FILE], where gsub's FILE holds what belongs to one run
  unset run stop clock litter GSUB_OUT; mode=${1:-run} context=$2 code=125
  [[ $mode == run || $mode == prepare ]] || die "the only argument is prepare, not $mode"
  export USER=${USER:-$(id -un)} GSUB_PROJECT=$PWD GSUB_RUN=job-$scheduler_id-$RANDOM
  export SLURM_EXPORT_ENV=ALL # or srun would drop the job's environment
  trap finish EXIT
  [[ ! $context ]] || source "$context" || die "cannot read $context"
  make_folders
  [[ ! $run ]] || { say "run $GSUB_RUN on $HOSTNAME, in $PWD"; printf '%s\n' "$scheduler_id" "$HOSTNAME:$$" "$toolchain" "$PWD" >"$run/started"; rm -f "$run"/{exit,error}; }
  (trap 'exit 143' TERM INT HUP; start) <&0 & pid=$!
  for name in TERM INT HUP; do trap "stop=\${stop:-SIG$name}; signal $name $pid" "$name"; done
  for name in USR1 USR2; do trap "signal $name $pid" "$name"; done
  { while kill -0 "$pid"; do wait "$pid"; done; wait "$pid"; code=$?; } 2>/dev/null # a trap cuts a wait short
}
main "$@"

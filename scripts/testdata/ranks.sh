#!/bin/bash
# Written by gsub: format 1, scheduler slurm, site detected
# Change the job file, not this. To run it without gsub, in the project folder: sbatch THIS_FILE
#SBATCH --job-name=hello
# shellcheck disable=SC1003,SC1090,SC1091,SC1111,SC1112,SC2016,SC2064,SC2088,SC2153,SC2154

job() {
  launch run_bash "echo \"it's \$HOSTNAME\""
}

_scheduler_id=${SLURM_JOB_ID:-$$} _needs=''
_ranks=2
say() { printf 'gsub: %s\n' "$*" >&2; }
die() { say "$*"; [[ ! -d $_run ]] || printf '%s\n' "$*" >"$_run/error"; exit 125; }
run_bash() { exec "${BASH:-sh}" -c "trap exit TERM INT HUP; $1"; }

start() { [[ $_mode == prepare ]] || job; }

# The job gets a home if it has none, and a TMPDIR where programs can run and sockets fit.
make_folders() {
  for _dir in "$WORK" "/work/$USER" "$SCRATCH" "/scratch/$USER"; do [[ $GSUB_WORK || ! -d $_dir || ! -w $_dir ]] || GSUB_WORK=$_dir; done
  [[ $GSUB_WORK == /* ]] || die 'found no work directory; export GSUB_WORK, the full path of a folder that nodes see'
  _root=$GSUB_WORK/gsub
  [[ $_mode == prepare ]] || export GSUB_OUT=${GSUB_OUT:-${_run:=$_root/runs/$GSUB_RUN}/out}
  (umask 077 && exec mkdir -p "$_root"/{home,tmp} "${GSUB_OUT:-$_root}") || die "cannot write to $_root on $HOSTNAME"
  for _dir in "$SLURM_TMPDIR" "$TMPDIR" /tmp /var/tmp /dev/shm "$_root/tmp"; do
    [[ $_dir == /* ]] && _tmp=$(mktemp -d "$_dir/gsub.XXXXXX") && _litter+=("$_tmp") && echo >"$_tmp/.x" && chmod +x "$_tmp/.x" && [[ -x $_tmp/.x ]] && break
  done 2>/dev/null || die "no temporary folder on $HOSTNAME has room and lets programs run"
  ((${#_tmp} > 50)) && ln -sT "$_tmp" "/tmp/${_tmp##*/}" && _tmp=/tmp/${_tmp##*/} && _litter+=("$_tmp")
  [[ -d $HOME && -w $HOME ]] || export HOME=$_root/home
  export GSUB_WORK TMPDIR=$_tmp TMP=$_tmp TEMP=$_tmp XDG_CACHE_HOME=$_root/cache/jobs PYTHONUNBUFFERED=1
  [[ -w $XDG_RUNTIME_DIR ]] || export XDG_RUNTIME_DIR=$_tmp
  export TRITON_CACHE_DIR=$_tmp/triton CUDA_CACHE_PATH=$_tmp/cuda CUPY_CACHE_DIR=$_tmp/cupy # these race on shared disks
}

free_port() { # PREFERRED. A link claims the port, since its server starts later.
  local claim
  for ((_port = $1; _port < 65536; _port++)); do
    claim=/tmp/.gsub-port-$_port
    [[ -d /proc/$(readlink "$claim") ]] || rm -f "$claim"
    ! grep -qs "$(printf ':%04X [0-9A-F]*:0000 0A' "$_port")" /proc/net/tcp{,6} && ln -sT $$ "$claim" && break
  done 2>/dev/null
  ((_port < 65536)) || die "found no free port from $1 up on $HOSTNAME"
  _litter+=("$claim")
}

handlers() { # NUMBER PID [yes]: what handles that signal at or below the process, and a sleep that holds up a trap
  local child children key mask name handles=''
  name=$(<"/proc/$2/comm"); while read -r key mask && [[ $key != SigCgt: ]]; do :; done <"/proc/$2/status"
  [[ $mask ]] && ((0x$mask >> ($1 - 1) & 1)) && [[ $name != *fuse* && $name != starter* ]] && handles=yes
  grep -qz ^LOCAL_RANK= "/proc/$2/environ" || handles='' # a launcher would pass it on a second time, or die of it
  [[ ! $handles && $3$name != yessleep ]] || echo "$2"
  children=$(cat /proc/"$2"/task/*/children); for child in $children; do handlers "$1" "$child" "$handles"; done
} 2>/dev/null
offer() { # NAME [last]: sends a signal to the programs that handle it, and fails if there is none
  [[ $_node ]] || echo "offer $*" >>"$GSUB_LAUNCH/signals"
  mapfile -t _handlers < <(handlers "$(kill -l "$1")" "$_pid"); kill "-$1" "${_handlers[@]}" 2>/dev/null
}

# The ranks of a node share one container. These functions run inside it, where there may be no bash.
rank() {
  trap : TERM INT HUP
  export SLURM_PROCID="$RANK" SLURM_LOCALID="$LOCAL_RANK" SLURM_NTASKS="$WORLD_SIZE" # which Lightning and JAX go by
  ("$@") || { _code=$?; echo "$_code rank $RANK on $(uname -n) failed first, with status $_code" >>"$GSUB_LAUNCH/failed"; exit "$_code"; }
}
launch() {
  _i=0; while [ "$_i" -lt "$LOCAL_WORLD_SIZE" ]; do
    (export LOCAL_RANK="$_i" RANK="$((NODE_RANK * LOCAL_WORLD_SIZE + _i))"; rank "$@") & _i=$((_i + 1))
  done
  trap : TERM INT HUP; until wait; do :; done
}

spread() { # the first node makes a folder through which the nodes hear of signals and failures
  local hosts=("$HOSTNAME")
  rm -rf "$_run"/nodes.*; GSUB_LAUNCH=$(mktemp -d "$_run/nodes.XXXXXX") || die "cannot write to $_run"; free_port 29500
  export GSUB_LAUNCH MASTER_ADDR=$HOSTNAME MASTER_PORT=$_port NODE_RANK=0 LOCAL_WORLD_SIZE=$_ranks WORLD_SIZE=$((${#hosts[@]} * _ranks))
  : >"$GSUB_LAUNCH/signals"; : >"$GSUB_LAUNCH/failed"
}

listen() { # the first node stops all ranks once one has failed; the others do as it says
  local heard=0 lines stopping='' how name last
  trap '' USR1 USR2
  while sleep 0.3; do
    mapfile -t -s "$heard" lines <"$GSUB_LAUNCH/signals"; ((heard += ${#lines[@]}))
    for how in "${lines[@]}"; do
      read -r how name last <<<"$how"; [[ $how == offer && ! $last ]] || stopping=yes
    done
    [[ $_node$stopping ]] || ! read -r _ <"$GSUB_LAUNCH/failed" || { signal TERM "$_pid"; sleep 10; signal KILL "$_pid"; }
  done
}

end_ranks() { # what has left its parent is known by its TMPDIR
  local code message
  grep -lzxF "TMPDIR=$_tmp" /proc/[0-9]*/environ 2>/dev/null | cut -d / -f 3 | TMPDIR='' xargs -r kill -KILL 2>/dev/null
  [[ $_stop$_node || ! $_run || -e $_run/error ]] || ! read -r code message <"$GSUB_LAUNCH/failed" || { (die "$message"); _code=$code; }
}

signal() { # NAME PID: the process and all below it
  local child children=''
  [[ $2 != "$_pid" || $_node ]] || echo "signal $1" >>"$GSUB_LAUNCH/signals"
  children=$(cat /proc/"$2"/task/*/children)
  kill "-$1" "$2"; for child in $children; do signal "$1" "$child"; done
} 2>/dev/null

finish() { # the exit record is there because accounting is often late or absent
  trap '' PIPE TERM; disown -a; for _helper in "${_helpers[@]}"; do signal KILL "$_helper"; done
  [[ ! $_pid ]] || end_ranks
  [[ $_stop ]] || rm -rf "${_litter[@]}"
  [[ ! -d $_run ]] || { say "ended with status $_code${_stop:+, stopped by $_stop}"; printf 'stop=%s\ncode=%s\n' "$_stop" "$_code" >"$_run/exit"; }
  rm -rf "${_litter[@]}"; ${_last:+last}
  exit "$_code"
}

main() { # [prepare | run FILE], where gsub's FILE holds what belongs to one run
  unset _run _tmp _pid _node _image _stop _helpers _litter _monitor _seen _last GSUB_OUT; _mode=${1:-run} _context=$2 _code=125
  [[ $_mode == run || $_mode == prepare ]] || die "the only argument is prepare, not $_mode"
  export USER=${USER:-$(id -un)} GSUB_PROJECT=$PWD GSUB_RUN=job-$_scheduler_id-$RANDOM
  export SLURM_EXPORT_ENV=ALL # or srun would drop the job's environment
  trap finish EXIT
  [[ ! $_context ]] || source "$_context" || die "cannot read $_context"
  make_folders
  [[ ! $_run ]] || { say "run $GSUB_RUN on $HOSTNAME, in $PWD"; printf '%s\n' "$_scheduler_id" "$HOSTNAME:$$" "$_needs" "$PWD" >"$_run/started"; rm -f "$_run"/{exit,error}; }
  [[ ! $_run ]] || spread
  ${_monitor:+monitor}; (trap 'exit 143' TERM INT HUP; start) <&0 & _pid=$!
  for _name in ${_signals:-TERM INT HUP}; do trap "_stop=\${_stop:-SIG$_name}; signal $_name $_pid" "$_name"; done
  for _name in USR1 USR2; do trap "offer $_name" "$_name"; done
  # scancel signals every process, this sleep too, and a second TERM would cut a checkpoint short.
  sleep infinity &>/dev/null & _helpers+=($!)
  trap "_stop=\${_stop:-SIGTERM}; sleep 0.2; [[ ! -d /proc/$! ]] || signal TERM $_pid" TERM
  [[ ! $_run ]] || { listen &>/dev/null & _helpers+=($!); }
  { while kill -0 "$_pid"; do wait "$_pid"; done; wait "$_pid"; _code=$?; } 2>/dev/null # a trap cuts a wait short
}
main "$@"

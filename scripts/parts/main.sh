# shellcheck shell=bash disable=SC1090,SC2064,SC2154

signal() { # NAME PID: the process and all below it
  local child children=''
  children=$(cat /proc/"$2"/task/*/children)
  # A runtime's starter passes signals on by itself, and its FUSE helper holds the image. #: container
  [[ $1 != KILL && ( $(<"/proc/$2/comm") == *fuse* || $children && $(<"/proc/$2/comm") == starter* ) ]] || #: container
  kill "-$1" "$2"; for child in $children; do signal "$1" "$child"; done
} 2>/dev/null

finish() { # the exit record is there because accounting is often late or absent
  trap '' PIPE; disown -a; for _pid in "${_helpers[@]}"; do signal KILL "$_pid"; done
  [[ ! $_tmp ]] || chmod -R u+rwX "$_tmp/" # an unpacked image has closed folders #: container
  [[ $_stop ]] || rm -rf "${_litter[@]}"
  [[ ! -d $_run ]] || { say "ended with status $_code${_stop:+, stopped by $_stop}"; printf 'stop=%s\ncode=%s\n' "$_stop" "$_code" >"$_run/exit"; }
  rm -rf "${_litter[@]}"
  [[ $_stop != 'the time limit' ]] || exit 124 #: clock
  ((_code != 99 && _code != 100)) || exit 1 # Grid Engine reruns a job that exits 99 and parks one that exits 100. #: gridengine
  exit "$_code"
}

main() { # [prepare | run FILE], where gsub's FILE holds what belongs to one run
  unset _run _tmp _image _stop _helpers _litter _monitor _seen GSUB_OUT; _mode=${1:-run} _context=$2 _code=125
  [[ $_mode == run || $_mode == prepare ]] || die "the only argument is prepare, not $_mode"
  export USER=${USER:-$(id -un)} GSUB_PROJECT=$PWD GSUB_RUN=job-$_scheduler_id-$RANDOM
  export SLURM_EXPORT_ENV=ALL # or srun would drop the job's environment #: slurm
  trap finish EXIT
  [[ ! $_context ]] || source "$_context" || die "cannot read $_context"
  make_folders
  [[ ! $_run ]] || { say "run $GSUB_RUN on $HOSTNAME, in $PWD"; printf '%s\n' "$_scheduler_id" "$HOSTNAME:$$" "$_needs" "$PWD" >"$_run/started"; rm -f "$_run"/{exit,error}; }
  [[ ! $_run ]] || check_gpus #: gpu
  [[ ! $_run ]] || { : >"$_run/ports"; ports; } #: ports
  ${_monitor:+monitor}; (trap 'exit 143' TERM INT HUP; start) <&0 & _pid=$!
  for _name in ${_signals:-TERM INT HUP}; do trap "_stop=\${_stop:-SIG$_name}; signal $_name $_pid" "$_name"; done
  for _name in USR1 USR2; do trap "signal $_name $_pid" "$_name"; done
  # scancel signals every process, this sleep too, and a second TERM would cut a checkpoint short. #: slurm
  sleep infinity &>/dev/null & _helpers+=($!) #: slurm
  trap "_stop=\${_stop:-SIGTERM}; sleep 0.2; [[ ! -d /proc/$! ]] || signal TERM $_pid" TERM #: slurm
  trap "trap '' USR2; _stop=\${_stop:-qdel}; signal TERM $_pid" USR2 # with -notify this comes before KILL, and twice #: gridengine
  trap "_stop=\${_stop:-the time limit}; signal TERM $_pid" ALRM #: clock
  [[ ! $_run ]] || { (trap '' USR1 USR2; sleep "$_time_limit" && kill -ALRM $$ && sleep "$_time_to_stop" && signal KILL "$_pid") &>/dev/null & _helpers+=($!); } #: clock
  { while kill -0 "$_pid"; do wait "$_pid"; done; wait "$_pid"; _code=$?; } 2>/dev/null # a trap cuts a wait short
}

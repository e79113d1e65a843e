# shellcheck shell=bash disable=SC1090,SC2064,SC2154

signal() { # NAME PID: the process and all below it
  local child children=''
  children=$(cat /proc/"$2"/task/*/children)
  kill "-$1" "$2"; for child in $children; do signal "$1" "$child"; done
} 2>/dev/null

finish() { # the exit record is there because accounting is often late or absent
  [[ ! $clock ]] || signal TERM "$clock" #: clock
  [[ $stop ]] || rm -rf "${litter[@]}"
  [[ ! -d $run ]] || { say "ended with status $code${stop:+, stopped by $stop}"; printf 'stop=%s\ncode=%s\n' "$stop" "$code" >"$run/exit"; }
  rm -rf "${litter[@]}"
  [[ $stop != 'the time limit' ]] || exit 124 #: clock
  ((code != 99 && code != 100)) || exit 1 # Grid Engine reruns a job that exits 99 and parks one that exits 100. #: gridengine
  exit "$code"
}

main() { # [prepare | run FILE], where gsub's FILE holds what belongs to one run
  unset run stop clock litter GSUB_OUT; mode=${1:-run} context=$2 code=125
  [[ $mode == run || $mode == prepare ]] || die "the only argument is prepare, not $mode"
  export USER=${USER:-$(id -un)} GSUB_PROJECT=$PWD GSUB_RUN=job-$scheduler_id-$RANDOM
  export SLURM_EXPORT_ENV=ALL # or srun would drop the job's environment #: slurm
  trap finish EXIT
  [[ ! $context ]] || source "$context" || die "cannot read $context"
  make_folders
  [[ ! $run ]] || { say "run $GSUB_RUN on $HOSTNAME, in $PWD"; printf '%s\n' "$scheduler_id" "$HOSTNAME:$$" "$toolchain" "$PWD" >"$run/started"; rm -f "$run"/{exit,error}; }
  (trap 'exit 143' TERM INT HUP; start) <&0 & pid=$!
  for name in TERM INT HUP; do trap "stop=\${stop:-SIG$name}; signal $name $pid" "$name"; done
  for name in USR1 USR2; do trap "signal $name $pid" "$name"; done
  trap "stop=\${stop:-qdel}; signal TERM $pid" USR2 # with -notify, this comes before KILL #: gridengine
  trap "stop=\${stop:-the time limit}; signal TERM $pid" ALRM #: clock
  [[ ! $run ]] || { (trap '' USR1 USR2; sleep "$time_limit" && kill -ALRM $$ && sleep "$time_to_stop" && signal KILL "$pid") &>/dev/null & clock=$!; } #: clock
  { while kill -0 "$pid"; do wait "$pid"; done; wait "$pid"; code=$?; } 2>/dev/null # a trap cuts a wait short
}

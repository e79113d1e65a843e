# shellcheck shell=bash disable=SC2034,SC2154,SC2317
# A terminal gives Ctrl-C to its programs itself.
[[ ! -t 0 ]] || { _signals='TERM HUP'; trap : INT; }
export SLURM_OVERLAP=1 PATH=$PATH:$GSUB_WORK/gsub/bin
run_bash() { exec "${BASH:-sh}" -c "$1"; }
job() {
  [[ ! $(type -t in_container) ]] || in_container "$PWD" run_bash "$_session"
  run_bash "$_session"
}

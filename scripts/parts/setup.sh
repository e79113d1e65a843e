# shellcheck shell=bash disable=SC2154,SC2034

run_setup() { # once in each project folder, and again when its text changes
  [[ ! $context ]] || return 0
  cd "${GSUB_SETUP_DIR:-.}" && GSUB_PROJECT=$PWD stamp=$root/setups$PWD/${setup_id%=*} || exit
  locked "$stamp.lock" setup_once || exit
}
setup_once() {
  [[ -f $stamp && $(<"$stamp") == "${setup_id#*=}" ]] && return
  say "running setup in $PWD"; rm -f "$stamp"
  (environment; setup) || die "setup failed with status $?${run:+; if it needs a network, run this script on the login node first, with the argument prepare}"
  echo "${setup_id#*=}" >"$stamp"
}

# shellcheck shell=bash disable=SC2154
say() { printf 'gsub: %s\n' "$*" >&2; }
die() { say "$*"; [[ ! -d $run ]] || printf '%s\n' "$*" >"$run/error"; exit 125; }

# shellcheck shell=bash disable=SC2317
run_bash() { exec "${BASH:-sh}" -c "trap exit TERM INT HUP; trap : USR1 USR2; $1"; } #: text !gridengine
run_bash() { exec "${BASH:-sh}" -c "trap exit TERM INT HUP; trap '' USR1 USR2; $1"; } #: text gridengine
run_program() { exec "$@"; } #: args !gridengine
run_program() { trap '' USR1 USR2; exec "$@"; } #: args gridengine

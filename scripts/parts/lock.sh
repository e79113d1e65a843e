# shellcheck shell=bash

locked() ( # PATH COMMAND. The lock only saves duplicate work, so a dead or silent owner loses it.
  me=$BASHPID litter=() waited=''
  mkdir -p "${1%/*}"
  until ln -sT "$HOSTNAME:$me" "$1" 2>/dev/null || ! owner=$(readlink "$1"); do
    if [[ $owner == "$HOSTNAME":* && ! -d /proc/${owner#*:} || $(find "$1" -mmin +1 2>/dev/null) ]]; then rm -f "$1"; else
      [[ $waited ]] || say "waiting for ${waited:=$owner}, which is doing the same work"; sleep 0.3
    fi
  done
  trap 'rm -rf "${litter[@]}" "$1"' EXIT; trap 'exit 143' TERM INT HUP
  while sleep 10 && [[ -d /proc/$me ]]; do touch -ch "$1"; done &>/dev/null &
  "$2"
)

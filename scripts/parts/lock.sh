# shellcheck shell=bash

locked() ( # PATH COMMAND. The lock only saves duplicate work, so a dead or silent owner loses it.
  lock=$1 me=$BASHPID litter=() waited=''
  mkdir -p "${lock%/*}"
  until ln -sT "$HOSTNAME:$me" "$lock" 2>/dev/null || ! owner=$(readlink "$lock"); do
    if [[ $owner == "$HOSTNAME":* && ! -d /proc/${owner#*:} || $(find "$lock" -mmin +1 2>/dev/null) ]]; then rm -f "$lock"; else
      [[ $waited ]] || say "waiting for ${waited:=$owner}, which is doing the same work"; sleep 0.3
    fi
  done
  trap 'rm -rf "${litter[@]}" "$lock"' EXIT; trap 'exit 143' TERM INT HUP
  while sleep 10 && [[ -d /proc/$me ]]; do touch -ch "$lock"; done &>/dev/null &
  "$2"
)

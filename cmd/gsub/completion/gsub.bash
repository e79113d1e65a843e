# shellcheck shell=bash
_gsub() {
  local line=${COMP_LINE:0:COMP_POINT}
  mapfile -t COMPREPLY < <("$1" completion --line "$line" 2>/dev/null)
  # bash replaces only what follows an =.
  [[ ${line##* } != *=* ]] || COMPREPLY=("${COMPREPLY[@]##*=}")
  mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -X '!*.toml' -- "$2")
}
complete -o default -F _gsub gsub

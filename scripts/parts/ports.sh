# shellcheck shell=bash disable=SC2154

take_port() { # NAME PREFERRED. A link claims the port, since its server starts later.
  local port claim
  for ((port = $2; port < 65536; port++)); do
    claim=/tmp/.gsub-port-$port
    [[ -d /proc/$(readlink "$claim") ]] || rm -f "$claim"
    ! grep -qs "$(printf ':%04X [0-9A-F]*:0000 0A' "$port")" /proc/net/tcp{,6} && ln -sT $$ "$claim" && break
  done 2>/dev/null
  ((port < 65536)) || die "found no free port from $2 up on $HOSTNAME"
  _litter+=("$claim"); export "GSUB_PORT_${1^^}=$port"
  say "port $1: $port"; echo "$1 $2 $port" >>"$_run/ports"
}

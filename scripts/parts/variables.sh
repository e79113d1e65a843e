# shellcheck shell=bash disable=SC1091,SC2154

pass_env() {
  [[ $context || ! -f $root/pass_env.sh ]] || source "$root/pass_env.sh"
  for name; do
    [[ ${!name+set} ]] || die "$name is not set; without gsub, write $name=VALUE in $root/pass_env.sh"
    export "${name?}"
  done
}

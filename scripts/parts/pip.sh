# shellcheck shell=bash disable=SC2154

install_pip() {
  for ((i = 0; i < ${#wheels[@]}; i += 2)); do checked "${wheels[@]:i:2}"; ln -s "${wheels[i + 1]}" .; pip+=("./${wheels[i + 1]##*/}"); done #: wheels
  printf '%s\n' "${pip[@]}" >pip.txt
  PATH=$prefix/bin:$PATH UV_CACHE_DIR=$root/cache/uv "$prefix/bin/uv" pip install --python "$prefix/bin/python" --no-deps -r pip.txt "${pip_options[@]}"
}

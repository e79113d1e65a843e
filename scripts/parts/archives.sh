# shellcheck shell=bash disable=SC2154

unpack_archives() { # a runfile is only unpacked: its installer writes to /tmp whatever TMPDIR says
  for ((i = 0; i < ${#archives[@]}; i += 2)); do
    checked "${archives[@]:i:2}"; file=${archives[i + 1]} found=''; say "unpacking ${file##*/}"
    if [[ $file == *.run ]]; then DISPLAY='' sh "$file" --noexec --target "$PWD/$i" >/dev/null; else mkdir "$i" && tar -xf "$file" -C "$i"; fi || return
    for dir in "$i"/{builds/{cuda,lib}*,*,.}/{bin,extras,nvvm,{.,targets/*}/{include,lib,lib64}}; do
      [[ -d $dir && ! -L $dir ]] || continue
      found=${dir##*/} found=$prefix/cuda/${found/%lib/lib64}
      mkdir -p "$found" && cp -alf "$dir/." "$found" || return
    done
    [[ $found ]] || die "$file has no bin, include or lib folder, so it is not a CUDA or cuDNN download that gsub knows"
  done
}

# shellcheck shell=bash disable=SC1090,SC2034,SC2154

toolchain_ready() { # a sample of its files is looked for, since scratch purges eat them
  prefix=$(readlink -e "$root/toolchains/$toolchain") && [[ -s $prefix/.gsub/sample ]] && mapfile -t sample <"$prefix/.gsub/sample" || return
  for file in "${sample[@]}"; do [[ -e $prefix/$file ]] || { lost=$file; return 1; }; done
}

install_toolchain() { # under a unique name, published with one rename; GPFS needs TMPDIR beside it
  toolchain_ready && return
  say "${lost:+$lost is gone, so re}installing toolchain $toolchain ($summary)"
  prefix=$(mktemp -u "$root/toolchains/$toolchain.XXXXXX") && export TMPDIR=$prefix.tmp TMP=$prefix.tmp TEMP=$prefix.tmp && litter=("$prefix" "$TMPDIR")
  { packages && mkdir "$TMPDIR" && cd "$TMPDIR" && build_toolchain && mkdir "$prefix/.gsub" && echo "$summary" >"$prefix/.gsub/summary" &&
    find "$prefix" -name .gsub -prune -o ! -type d ! -xtype l ! -name '*.pyc' -printf '%s %P\n' >"$prefix/.gsub/files" &&
    awk '/\.so[.0-9]*$|^[0-9]+ bin\/python/ || NR % 50 == 1' "$prefix/.gsub/files" | cut -d ' ' -f 2- >"$prefix/.gsub/sample" && ln -s "${prefix##*/}" link; } ||
    die "could not install the toolchain on $HOSTNAME. ${run:+If nodes have no network, first run this script on the login node with the argument prepare (or gsub prepare). }If space ran out, check the quota of inodes as well as bytes; gsub env gc frees both"
  litter=("$TMPDIR"); mv -T link "$root/toolchains/$toolchain"
}

use_toolchain() {
  unset PYTHONHOME; export CONDA_PREFIX=$prefix PATH=$prefix/bin:$PATH PYTHONNOUSERSITE=1
  for file in "$prefix"/etc/conda/activate.d/*.sh; do [[ ! -f $file ]] || source "$file"; done
  read -r dir <"$prefix/cuda/wheels"; export LD_LIBRARY_PATH=$dir$prefix/cuda/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} PATH=$prefix/cuda/bin:$PATH #: cuda
  [[ ! -x $prefix/cuda/bin/nvcc && $CUDA_HOME$(type -P nvcc) ]] || export CUDA_HOME=$prefix/cuda CUDA_PATH=$prefix/cuda #: cuda
}

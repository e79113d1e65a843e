#!/bin/bash
# Written by gsub: format 1, scheduler slurm, site detected
# Change the job file, not this. To run it without gsub, in the project folder: bash THIS_FILE prepare, where there is a network, then sbatch THIS_FILE
#SBATCH --job-name=hello
# shellcheck disable=SC1003,SC1090,SC1091,SC1111,SC1112,SC2016,SC2064,SC2088,SC2153,SC2154

job() {
  run_bash 'python prepare.py
python train.py'
}

environment() {
  use_toolchain
}

scheduler_id=${SLURM_JOB_ID:-$$} toolchain=0123456789ab summary='CUDA 12.4, 1 packages' time_limit=3570 time_to_stop=20
say() { printf 'gsub: %s\n' "$*" >&2; }
die() { say "$*"; [[ ! -d $run ]] || printf '%s\n' "$*" >"$run/error"; exit 125; }
run_bash() { exec "$BASH" -c "trap exit TERM INT HUP; trap : USR1 USR2; $1"; }

start() {
  toolchain_ready || { locked "$root/toolchains/$toolchain.lock" install_toolchain && toolchain_ready; } || exit 125
  [[ $mode == run ]] || return 0
  check_gpus
  environment
  job
}

# The job gets a home if it has none, and a TMPDIR where programs can run and sockets fit.
make_folders() {
  for dir in "$WORK" "/work/$USER" "$SCRATCH" "/scratch/$USER"; do [[ $GSUB_WORK || ! -d $dir || ! -w $dir ]] || GSUB_WORK=$dir; done
  [[ $GSUB_WORK == /* ]] || die 'found no work directory; export GSUB_WORK, the full path of a folder that nodes see'
  root=$GSUB_WORK/gsub
  [[ $mode == prepare ]] || export GSUB_OUT=${run:=$root/runs/$GSUB_RUN}/out
  (umask 077 && exec mkdir -p "$root"/{home,tmp} "${GSUB_OUT:-$root}") || die "cannot write to $root on $HOSTNAME"
  for dir in "$SLURM_TMPDIR" "$TMPDIR" /tmp /var/tmp /dev/shm "$root/tmp"; do
    [[ $dir == /* ]] && tmp=$(mktemp -d "$dir/gsub.XXXXXX") && litter+=("$tmp") && echo >"$tmp/.x" && chmod +x "$tmp/.x" && [[ -x $tmp/.x ]] && break
  done 2>/dev/null || die "no temporary folder on $HOSTNAME has room and lets programs run"
  ((${#tmp} > 50)) && ln -sT "$tmp" "/tmp/${tmp##*/}" && tmp=/tmp/${tmp##*/} && litter+=("$tmp")
  [[ -d $HOME && -w $HOME ]] || export HOME=$root/home
  export GSUB_WORK TMPDIR=$tmp TMP=$tmp TEMP=$tmp XDG_CACHE_HOME=$root/cache/jobs PYTHONUNBUFFERED=1
  export TRITON_CACHE_DIR=$tmp/triton CUDA_CACHE_PATH=$tmp/cuda CUPY_CACHE_DIR=$tmp/cupy # these race on shared disks
}

check_gpus() {
  local limit
  limit=$(ulimit -v)
  [[ $limit == unlimited ]] || ((limit >= 32 << 20)) || say "warning: address space is capped at $((limit >> 10)) MiB (ulimit -v), and CUDA can fail under 32 GiB"
  say "GPUs: ${CUDA_VISIBLE_DEVICES-none assigned, so all on this node are visible}; ulimit -v: $limit"
}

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
  read -r dir <"$prefix/cuda/wheels"; export LD_LIBRARY_PATH=$dir$prefix/cuda/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} PATH=$prefix/cuda/bin:$PATH
  [[ ! -x $prefix/cuda/bin/nvcc && $CUDA_HOME$(type -P nvcc) ]] || export CUDA_HOME=$prefix/cuda CUDA_PATH=$prefix/cuda
}

mamba() { # with a home of its own, since it always writes there
  local program=${GSUB_MICROMAMBA:-$root/bin/micromamba} new=$root/bin/.$HOSTNAME.$BASHPID home=$root/cache/micromamba
  if [[ ! -x $program ]]; then
    { install -D "$(type -P micromamba)" "$new" && [[ $("$new" --version) == [2-9].* ]]; } 2>/dev/null || {
      curl -fsSL --connect-timeout 20 --create-dirs -o "$new" "https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0/micromamba-linux-${HOSTTYPE/x86_/}" &&
        [[ $(sha256sum <"$new") =~ ^(366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3|9f93b974adcb4d166996af969b6cd371287d1a3e52733704727884d9b74cb7a7) ]]
    } || { rm -f "$new"; say 'could not download a micromamba with the right checksum; put version 2 or later on PATH'; return 1; }
    chmod +x "$new" && mv -f "$new" "$program"
  fi
  mkdir -p "$home" && ln -sf "$HOME"/.{condarc,mambarc,netrc} "$home" 2>/dev/null
  HOME=$home XDG_CACHE_HOME=$home MAMBA_ROOT_PREFIX=$home MAMBA_USE_LOCKFILES=false "$program" "$@"
}

fetched() { find pkgs -name '*-[0-9]*-*' -prune "$@" 2>/dev/null; }
install_conda() { # new packages join the shared cache only when whole
  base=${GSUB_MIRROR:-$(mamba config list --all channel_alias)} && base=${base#channel_alias: } || return
  [[ ! -d $base/noarch ]] || conda=("${conda[@]/#conda-forge\//}") # the folder is the channel itself
  { echo @EXPLICIT; for url in "${conda[@]}"; do [[ $url == /* || $url == *://* ]] || url=${base%/}/$url; echo "$url"; done; } >conda.txt
  local installer=$BASHPID; while sleep $((++pause + 2)) &>/dev/null && [[ -d /proc/$installer ]]; do
    say "downloaded $(fetched -type f -printf '%s\n' | awk '{n += $1} END {print int(n / 2^20)}') MiB, linked $(compgen -G "$prefix/conda-meta/*.json" | wc -l) of ${#conda[@]} packages"
  done & progress=$!
  CONDA_PKGS_DIRS=pkgs,../../cache/pkgs mamba create -y --no-pyc --safety-checks enabled -p "$prefix" -f conda.txt >/dev/null 2>conda.log
  status=$?; signal TERM "$progress"
  fetched -type d -print | while read -r dir; do
    [[ -e $dir/info/repodata_record.json ]] && mkdir -p "$root/cache/${dir%/*}" && mv -T "$dir" "$root/cache/$dir"
  done 2>/dev/null
  ((status == 0)) || { tail -n 12 conda.log >&2; return 1; }
}

link_cuda() ( # CUDA_HOME in the classic layout. Wheels that bring their own CUDA come before it.
  shopt -s nullglob; mkdir -p "$prefix"/cuda/{include,lib64}
  ln -st "$prefix/cuda/include" "$prefix"/{targets/*/include/*,include/{cudnn,nccl}*.h}
  ln -st "$prefix/cuda/lib64" "$prefix"/{targets/*/lib/*,lib/lib{cu{blas,dart,dnn,dss,fft,pti,rand,solver,sparse,tensor},nccl,npp,nv}*}
  ln -s lib64 "$prefix/cuda/lib"; ln -st "$prefix/cuda" "$prefix"/{bi[n],nvv[m]}
  find "$prefix/lib" -regextype egrep -regex '.*/site-packages/.*/lib(cu(blas|dart|dnn|fft|pti|rand|solver|sparse)|nccl|nvrtc|nvJitLink)\.so[.0-9]*' -printf '%h:\n' |
    sort -u | tr -d '\n' >"$prefix/cuda/wheels"
) 2>/dev/null

signal() { # NAME PID: the process and all below it
  local child children=''
  children=$(cat /proc/"$2"/task/*/children)
  kill "-$1" "$2"; for child in $children; do signal "$1" "$child"; done
} 2>/dev/null

finish() { # the exit record is there because accounting is often late or absent
  [[ ! $clock ]] || signal TERM "$clock"
  [[ $stop ]] || rm -rf "${litter[@]}"
  [[ ! -d $run ]] || { say "ended with status $code${stop:+, stopped by $stop}"; printf 'stop=%s\ncode=%s\n' "$stop" "$code" >"$run/exit"; }
  rm -rf "${litter[@]}"
  [[ $stop != 'the time limit' ]] || exit 124
  exit "$code"
}

main() { # [prepare | run FILE], where gsub's FILE holds what belongs to one run
  unset run stop clock litter GSUB_OUT; mode=${1:-run} context=$2 code=125
  [[ $mode == run || $mode == prepare ]] || die "the only argument is prepare, not $mode"
  export USER=${USER:-$(id -un)} GSUB_PROJECT=$PWD GSUB_RUN=job-$scheduler_id-$RANDOM
  export SLURM_EXPORT_ENV=ALL # or srun would drop the job's environment
  trap finish EXIT
  [[ ! $context ]] || source "$context" || die "cannot read $context"
  make_folders
  [[ ! $run ]] || { say "run $GSUB_RUN on $HOSTNAME, in $PWD"; printf '%s\n' "$scheduler_id" "$HOSTNAME:$$" "$toolchain" "$PWD" >"$run/started"; rm -f "$run"/{exit,error}; }
  (trap 'exit 143' TERM INT HUP; start) <&0 & pid=$!
  for name in TERM INT HUP; do trap "stop=\${stop:-SIG$name}; signal $name $pid" "$name"; done
  for name in USR1 USR2; do trap "signal $name $pid" "$name"; done
  trap "stop=\${stop:-the time limit}; signal TERM $pid" ALRM
  [[ ! $run ]] || { (trap '' USR1 USR2; sleep "$time_limit" && kill -ALRM $$ && sleep "$time_to_stop" && signal KILL "$pid") &>/dev/null & clock=$!; }
  { while kill -0 "$pid"; do wait "$pid"; done; wait "$pid"; code=$?; } 2>/dev/null # a trap cuts a wait short
}

build_toolchain() { install_conda && link_cuda; }
packages() {
  conda=(
    conda-forge/noarch/cuda-version-12.4-h0_0.conda#sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
  )
}
main "$@"

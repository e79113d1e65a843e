# shellcheck shell=bash disable=SC2034,SC2154

# The job gets a home if it has none, and a TMPDIR where programs can run and sockets fit.
make_folders() {
  [[ $GSUB_WORK || ! -w $site_work ]] || GSUB_WORK=$site_work #: site_work
  for dir in "$WORK" "/work/$USER" "$SCRATCH" "/scratch/$USER"; do [[ $GSUB_WORK || ! -d $dir || ! -w $dir ]] || GSUB_WORK=$dir; done
  [[ $GSUB_WORK == /* ]] || die 'found no work directory; export GSUB_WORK, the full path of a folder that nodes see'
  root=$GSUB_WORK/gsub
  [[ $mode == prepare ]] || export GSUB_OUT=${run:=$root/runs/$GSUB_RUN}/out
  (umask 077 && exec mkdir -p "$root"/{home,tmp} "${GSUB_OUT:-$root}") || die "cannot write to $root on $HOSTNAME"
  mkdir -p "$site_tmp" 2>/dev/null && local SLURM_TMPDIR=$site_tmp #: site_tmp
  for dir in "$SLURM_TMPDIR" "$TMPDIR" /tmp /var/tmp /dev/shm "$root/tmp"; do
    [[ $dir == /* ]] && tmp=$(mktemp -d "$dir/gsub.XXXXXX") && litter+=("$tmp") && echo >"$tmp/.x" && chmod +x "$tmp/.x" && [[ -x $tmp/.x ]] && break
  done 2>/dev/null || die "no temporary folder on $HOSTNAME has room and lets programs run"
  ((${#tmp} > 50)) && ln -sT "$tmp" "/tmp/${tmp##*/}" && tmp=/tmp/${tmp##*/} && litter+=("$tmp")
  [[ -d $HOME && -w $HOME ]] || export HOME=$root/home
  export GSUB_WORK TMPDIR=$tmp TMP=$tmp TEMP=$tmp XDG_CACHE_HOME=$root/cache/jobs PYTHONUNBUFFERED=1
  export TRITON_CACHE_DIR=$tmp/triton CUDA_CACHE_PATH=$tmp/cuda CUPY_CACHE_DIR=$tmp/cupy # these race on shared disks
}

# shellcheck shell=bash disable=SC1091,SC2154
_litter+=("$_run/secrets"); source "$_run/secrets" || die 'the values of pass_env are gone; submit the job again' #: secrets
if [[ ! -e $_witness || ! -w $GSUB_PROJECT ]]; then #: mirror
  say "$HOSTNAME cannot see or write $GSUB_PROJECT, so the job uses its mirror" #: mirror
  GSUB_PROJECT=$_mirror #: mirror
fi #: mirror
[[ -d $GSUB_PROJECT ]] || die "$HOSTNAME cannot see $GSUB_PROJECT; if nodes do not mount that folder, list it under hidden in the site file" #: !mirror !snapshot
[[ -f $_image || ! $_image_copy ]] || _image=$_image_copy #: image
ln -sfT "$GSUB_PROJECT" "$_run/project" && GSUB_PROJECT=$_run/code #: snapshot
cd "$GSUB_PROJECT" || die "cannot enter $GSUB_PROJECT on $HOSTNAME"
_seen+=/${SLURM_JOB_PARTITION:-$QUEUE}; getconf GNU_LIBC_VERSION 2>/dev/null >"$_seen.host"; _seen+=.gpus #: seen
monitor() { "$_monitor" node sample "$_run" $$ "${_gpus:-0}" </dev/null &>/dev/null & _helpers+=($!); } #: monitor

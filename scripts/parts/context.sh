# shellcheck shell=bash disable=SC1091,SC2154
litter+=("$run/secrets"); source "$run/secrets" || die 'the values of pass_env are gone; submit the job again' #: secrets
if [[ ! -e $witness || ! -w $GSUB_PROJECT ]]; then #: mirror
  say "$HOSTNAME cannot see or write $GSUB_PROJECT, so the job uses its mirror" #: mirror
  GSUB_PROJECT=$mirror #: mirror
fi #: mirror
[[ -d $GSUB_PROJECT ]] || die "$HOSTNAME cannot see $GSUB_PROJECT; if nodes do not mount that folder, list it under hidden in the site file" #: !mirror !snapshot
ln -sfT "$GSUB_PROJECT" "$run/project" && GSUB_PROJECT=$run/code #: snapshot
cd "$GSUB_PROJECT" || die "cannot enter $GSUB_PROJECT on $HOSTNAME"

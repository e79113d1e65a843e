# shellcheck shell=bash disable=SC2016,SC2034,SC2154

# A packed toolchain is a SIF: the few programs that open it at 4 KiB, and a squashfs at 8 MiB. Its prefix is always /media/gsub.
toolchain_ready() { _packed=$_root/images/$_toolchain.sif _prefix=/media/gsub; [[ -s $_packed ]]; }

install_toolchain() { # on this host's own disk, in a namespace where that is /media
  toolchain_ready && return
  say "installing and packing toolchain $_toolchain ($_summary)"; mkdir -p "$_root/images"
  _dir=$(mktemp -d "$TMPDIR/pack.XXXXXX") _file=$_root/images/.gsub-$HOSTNAME-$BASHPID _litter=("$_dir" "$_file")
  { declare -f; printf '_summary=%q; mount --bind %q /media && pack %q\n' "$_summary" "$_dir" "$_file"; } >"$_dir/script"
  { mamba --version >/dev/null && GSUB_MICROMAMBA=${GSUB_MICROMAMBA:-$_root/bin/micromamba} unshare -Urm "$BASH" "$_dir/script" &&
    printf 'toolchain %s' "$_summary" >"${_packed%.sif}.source" && mv -f "$_file" "$_packed"; } ||
    die "could not pack the toolchain on $HOSTNAME, which needs user namespaces, and room for it in $TMPDIR. ${_run:+If nodes have no network, first run this script on the login node with the argument prepare (or gsub prepare)}"
}

bytes() { local width=$1 n i; shift; for n; do for ((i = 0; i < width; i++)); do printf '%b' "\\x$(printf %02x $((n >> 8 * i & 255)))"; done; done; } # WIDTH NUMBER...
pack() { # FILE
  local arch=02 libraries tools size
  _root=/media _prefix=/media/gsub; mkdir -p /media/toolchains/tmp && cd /media/toolchains/tmp && export TMPDIR=$PWD TMP=$PWD TEMP=$PWD || return
  use_tool unshare 'util-linux>=2.38' squashfuse libfuse=3.10 'squashfs-tools>=4.5' & tools=$!
  packages && build_toolchain && mkdir "$_prefix/.gsub"; size=$?; wait "$tools" && ((size == 0)) || return
  # Python could not save its bytecode later.
  [[ ! -x $_prefix/bin/python ]] || "$_prefix/bin/python" -m compileall -qq -j 4 -x '/(tests?|testing/_internal)/' "$_prefix"/lib/python3*/
  echo "$_summary" >"$_prefix/.gsub/summary"; cd /media/tools/unshare && : >"$1" &&
    bin/mksquashfs "$_prefix" "$1" -offset 8M -noappend -all-root -no-xattrs -comp zstd -Xcompression-level 3 -processors 4 -mem 512M -quiet -no-progress >/dev/null || return
  mapfile -t libraries < <(ldd bin/{squashfuse_ll,unsquashfs,unshare} | sed -n 's|.*=> /media/.*/\(lib/[^ ]*\) .*|\1|p' | sort -u)
  tar -chzf /media/tools.tgz bin/{squashfuse_ll,unsquashfs,unshare} "${libraries[@]}" && dd if=/media/tools.tgz of="$1" bs=4096 seek=1 conv=notrunc 2>/dev/null || return
  case $HOSTTYPE in aarch64) arch=04 ;; p*64le) arch=06 ;; esac; tools=$(stat -c %s /media/tools.tgz) size=$(stat -c %s "$1")
  {
    printf '#!/usr/bin/env run-singularity\n\0SIF_MAGIC\0%s\0%s\0' 01 "$arch"; bytes 8 0 0 0 0 0 2 128 1170 4096 $((size - 4096))
    bytes 4 16388; bytes 1 1; bytes 4 1 $((0xf0000001)) 0; bytes 8 $((8 << 20)) $((size - (8 << 20))) $((size - 4096 - tools)) 0 0 0 0; head -c 128 /dev/zero; bytes 4 1 2; printf %s "$arch"; head -c 374 /dev/zero
    bytes 4 16391; bytes 1 1; bytes 4 2 $((0xf0000001)) 0; bytes 8 4096 "$tools" "$tools" 0 0 0 0; printf tools.tgz; head -c 503 /dev/zero
  } | dd of="$1" conv=notrunc 2>/dev/null
}

open_toolchain() { # [unpack]
  _pack=$TMPDIR/pack
  [[ -d $_pack ]] || { mkdir "$_pack" && head -c 8M "$_packed" | tail -c +4097 | tar -xz -C "$_pack"; } || die "$_packed is damaged; remove it, and prepare the job again"
  [[ ! $1 || -d $_pack/files ]] || { say "unpacking the toolchain in $TMPDIR, since it cannot be mounted on $HOSTNAME"; "$_pack/bin/unsquashfs" -no-xattrs -o 8M -d "$_pack/files" "$_packed" >/dev/null; } ||
    die "could not unpack the toolchain in $TMPDIR"
}

mount_toolchain() { # in a private namespace, whose /media keeps what the host has there #: !container
  local back=$PWD entry #: !container
  { cd /media && mount -t tmpfs gsub /media && mkdir /media/gsub; } || die "could not mount on /media of $HOSTNAME" #: !container
  for entry in *; do [[ ! -d $entry || $entry == gsub ]] || { mkdir "/media/$entry" && mount --no-canonicalize --rbind "./$entry" "/media/$entry"; }; done #: !container
  if [[ -w /dev/fuse ]]; then #: !container
    entry=$(trap '' TERM INT HUP USR1 USR2; "$_pack/bin/squashfuse_ll" -f -o offset=8388608 "$_packed" /media/gsub &>/dev/null </dev/null & echo $!); echo "$entry" >>"$_pack/daemons" #: !container
    while [[ ! -d /media/gsub/.gsub && -e /proc/$entry/exe ]]; do sleep 0.005; done #: !container
  fi #: !container
  [[ -d /media/gsub/.gsub ]] || { open_toolchain unpack; mount --bind "$_pack/files" /media/gsub; } && cd "$back" || exit 125 #: !container
} #: !container
in_toolchain() { # COMMAND...: mounts as the root of one namespace, and runs as the user in another #: !container
  open_toolchain; "$_pack/bin/unshare" -Urm true 2>/dev/null || die "user namespaces are closed on $HOSTNAME, and a packed toolchain needs them; set packed = false" #: !container
  _text=$(declare -f run_bash run_program use_toolchain inside rank launch; printf '_prefix=%q\ninside; "$@"' "$_prefix") #: !container
  set -- "$_pack/bin/unshare" -U "--map-user=$UID" "--map-group=${GROUPS[0]}" "$BASH" -c "$_text" bash "$@" #: !container
  _text=$(declare -f say die open_toolchain mount_toolchain; printf '_run=%q _pack=%q _packed=%q; mount_toolchain; exec "$@"' "$_run" "$_pack" "$_packed") #: !container
  exec "$_pack/bin/unshare" -Urm --propagation slave "$BASH" -c "$_text" bash "$@" #: !container
} #: !container
bind_toolchain() { # only Apptainer 1.4 and later mount zstd #: container
  if [[ -w /dev/fuse && $("$_runtime" --version) =~ apptainer.version.(1\.([4-9]|[1-9][0-9])|[2-9]) && $_packed != *[,:]* ]]; then #: container
    _options+=(--bind "$_packed:$_prefix:image-src=/,id=1,ro") #: container
    mkdir -p "$_image$_prefix" #: container writable
  else open_toolchain unpack; bind "$_pack/files" "$_prefix" ro; fi #: container
} #: container

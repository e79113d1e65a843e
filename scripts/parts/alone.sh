# shellcheck shell=bash disable=SC2154
# Makes root.tar in the current folder: the packed toolchain, with the least that a container needs beside it.
# Arguments: the toolchain's SIF, the lock, and a script that activates it.
_packed=$1 _tmp=$PWD TMPDIR=$PWD sysroot=sysroot_linux-${HOSTTYPE/x86_/} channel=${GSUB_MIRROR:+${GSUB_MIRROR%/}/}conda-forge
[[ ! -d $GSUB_MIRROR/noarch ]] || channel=$GSUB_MIRROR
{ mkdir -p root/{media,etc,.singularity.d/env} && open_toolchain && .pack/bin/unsquashfs -no-xattrs -o 8M -d root/media/gsub "$1" >/dev/null; } || die "could not unpack $1 in $PWD"
CONDA_PKGS_DIRS=pkgs mamba create -y -p "$PWD/root/usr" --relocate-prefix /usr --override-channels -c "$channel" "${sysroot/powerpc/ppc}>=2.28" bash coreutils grep sed >/dev/null 2>log ||
  { tail -n 12 log >&2; die 'could not install a shell and a C library for the image'; }
mkdir root/lib64 && cp -a root/usr/*-conda-*/sysroot/lib64/*.so* root/lib64 && rm -rf root/usr/{*-conda-*,include,share,conda-meta} || exit
ln -s usr/bin root/bin && ln -s lib64 root/lib && ln -sf bash root/usr/bin/sh && printf '%s: files dns\n' passwd group hosts >root/etc/nsswitch.conf &&
  cp "$2" root/media/gsub/.gsub/lock && printf '%s\n' "$3" >root/.singularity.d/env/90-toolchain.sh && tar -cf root.tar -C root . && rm -rf root

# shellcheck shell=bash disable=SC2154

link_cuda() ( # CUDA_HOME in the classic layout. Wheels that bring their own CUDA come before it.
  shopt -s nullglob; mkdir -p "$prefix"/cuda/{include,lib64}
  ln -st "$prefix/cuda/include" "$prefix"/{targets/*/include/*,include/{cudnn,nccl}*.h}
  ln -st "$prefix/cuda/lib64" "$prefix"/{targets/*/lib/*,lib/lib{cu{blas,dart,dnn,dss,fft,pti,rand,solver,sparse,tensor},nccl,npp,nv}*}
  ln -s lib64 "$prefix/cuda/lib"; ln -st "$prefix/cuda" "$prefix"/{bi[n],nvv[m]}
  find "$prefix/lib" -regextype egrep -regex '.*/site-packages/.*/lib(cu(blas|dart|dnn|fft|pti|rand|solver|sparse)|nccl|nvrtc|nvJitLink)\.so[.0-9]*' -printf '%h:\n' |
    sort -u | tr -d '\n' >"$prefix/cuda/wheels"
) 2>/dev/null

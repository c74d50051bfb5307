# numba's cache serves only the exact CPU that it was compiled for, so name a family instead:
# x86-64-v3 (AVX2) where glibc finds it, and else code that every CPU of the architecture runs.
case $(ld.so --help 2>/dev/null) in
    *"x86-64-v3 (supported"*) NUMBA_CPU_NAME=x86-64-v3 ;;
    *) NUMBA_CPU_NAME=generic ;;
esac
export NUMBA_CPU_NAME NUMBA_CPU_FEATURES=

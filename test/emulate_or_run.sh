#!/bin/sh
# usage: emulate_or_run.sh CUDAXX_RUN PROGRAM [ARGUMENT...]
# Runs a program that links NVIDIA's libraries: under cudaxx-run on the emulator, and by itself on a GPU.
[ "${CUDAXX_BACKEND-}" = emulator ] || shift
exec "$@"

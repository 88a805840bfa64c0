#!/bin/sh
# Runs a command on the backend that CUDAXX_BACKEND names: by default the GPU, or the emulator where there is none.
if [ -z "${CUDAXX_BACKEND-}" ]; then
  export CUDAXX_BACKEND=cuda
  if ! nvidia-smi --list-gpus >/dev/null 2>&1; then
    echo "No GPU found: using the emulator." >&2
    CUDAXX_BACKEND=emulator
  fi
fi
exec "$@"

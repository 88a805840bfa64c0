#!/bin/sh
# Runs a test that needs a real GPU. On the emulator it exits with Meson's status for a skip.
[ "${CUDAXX_BACKEND-}" != emulator ] || exit 77
exec "$@"

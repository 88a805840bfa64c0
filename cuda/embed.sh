#!/bin/sh
# Prints the header through which a source file embeds the fatbin $1.
echo "#define CUDAXX_FATBIN \"$1\"  // checksum $(cksum < "$1")"

// The only source of the libraries that take NVIDIA's sonames. They define nothing, and depend on the emulator.

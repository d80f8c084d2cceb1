/* The library built from preload.c, embedded so that locked-cc needs no third file. */
#ifndef CODEGEN_LAUNCHER_PRELOAD_IMAGE_H
#define CODEGEN_LAUNCHER_PRELOAD_IMAGE_H

#include <stddef.h>

extern const unsigned char preload_image[];
extern const size_t preload_image_size;

#endif

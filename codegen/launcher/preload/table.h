/* The file that tells the preloaded library which sources to redirect: an array of entries. */
#ifndef CODEGEN_LAUNCHER_PRELOAD_TABLE_H
#define CODEGEN_LAUNCHER_PRELOAD_TABLE_H

#include <limits.h>
#include <stdint.h>

/* The environment variable that holds the path of the table. */
#define OVERLAY_TABLE_VARIABLE "LOCKED_CC_OVERLAY"

struct overlay_entry {
    uint64_t device, inode; /* of the original, so that every spelling of its path matches */
    uint32_t source_index;  /* identifies the translation unit that this entry applies to */
    bool is_main_file;
    char woven_path[43];          /* "" for a main file without annotations */
    char original_path[PATH_MAX]; /* canonical */
};

#endif

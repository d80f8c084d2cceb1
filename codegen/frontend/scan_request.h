/* How a file is to be parsed. */
#ifndef CODEGEN_FRONTEND_SCAN_REQUEST_H
#define CODEGEN_FRONTEND_SCAN_REQUEST_H

#include "compiler/toolchain.h"
#include "frontend/unit.h"

struct parse;

struct scan_request {
    const char *directory; /* where relative paths start; nullptr for the working directory */
    string_list flags;     /* for the compiler; inputs and outputs among them are ignored */
    struct toolchain toolchain;
    /* If set, is shown the main file's parse once the functions of all units are found. */
    void (*inspect)(const struct parse *parse, void *context);
    void *context;
};

#endif

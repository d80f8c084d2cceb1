/* Lua scripts, embedded at build time by locked_embed_lua(). */
#ifndef LOCKED_REDIS_PROTOCOL_SCRIPT_H
#define LOCKED_REDIS_PROTOCOL_SCRIPT_H

#include <locked/base.h>

struct redis_script {
    const char *name;
    struct locked_bytes text;
    char sha1[41];
    /* The script is built on batch.lua: several requests can share one call of it, and each gets an
     * integer or an error. */
    bool merges;
};

#endif

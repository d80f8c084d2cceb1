#include "review/collect/call_cache.h"

#include <string.h>
#include <sys/stat.h>

#include "support/file.h"

struct call_cache_entry locate_call_cache_entry(struct arena *arena,
                                                const struct compile_command *command) {
    struct stat object, source;
    if (!command->object || stat(command->object, &object) != 0 || !S_ISREG(object.st_mode) ||
        stat(command->path, &source) != 0)
        return (struct call_cache_entry){};
    return (struct call_cache_entry){
        .path = arena_printf(arena, "%s.locked-calls", command->object),
        .key =
            arena_printf(arena, LOCKED_VERSION_TEXT " %jd.%ld %jd.%ld %s",
                         (intmax_t)object.st_mtim.tv_sec, object.st_mtim.tv_nsec,
                         (intmax_t)source.st_mtim.tv_sec, source.st_mtim.tv_nsec, command->name)};
}

struct encoded_calls load_cached_calls(struct arena *arena, struct call_cache_entry entry) {
    size_t size;
    const char *bytes = entry.path ? file_read(arena, entry.path, &size) : nullptr;
    if (!bytes || strcmp(bytes, entry.key) != 0 || size == strlen(entry.key))
        return (struct encoded_calls){};
    size_t key_size = strlen(entry.key) + 1;
    struct encoded_calls calls = {bytes + key_size, size - key_size};
    struct file_summary summary = {};
    bool is_valid = decode_calls(calls, &summary);
    arena_free(&summary.arena);
    return is_valid ? calls : (struct encoded_calls){};
}

void store_cached_calls(struct call_cache_entry entry, struct encoded_calls calls) {
    if (!entry.path)
        return;
    struct arena arena = {};
    struct string_builder builder;
    fwrite(entry.key, 1, strlen(entry.key) + 1, string_builder_open(&builder));
    fwrite(calls.bytes, 1, calls.size, builder.stream);
    const char *bytes = string_builder_close(&builder, &arena);
    file_replace(&arena, entry.path, bytes, builder.size);
    arena_free(&arena);
}

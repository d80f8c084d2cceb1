#include "review/output_directory.h"

#include <errno.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "emit/emit.h"
#include "support/file.h"

struct updater {
    struct arena *arena;
    bool is_check_only, has_failed;
    string_list copies; /* their paths */
};

const char *find_stale_reason(struct arena *arena, const char *path, const char *text) {
    size_t size;
    const char *contents = file_read(arena, path, &size);
    if (!contents)
        return errno == ENOENT ? "it is missing" : strerror(errno);
    const char *end = contents + size;
    for (unsigned line = 1; contents < end || *text; line += *text++ == '\n', contents++) {
        contents += contents[0] == '\r' && contents[1] == '\n';
        if (!*text || *contents != *text)
            return arena_printf(arena, "it differs from line %u on", line);
    }
    return nullptr;
}

static void report_error(struct updater *updater, const char *message) {
    diagnostic_print(stderr, nullptr, 0, "error", message);
    updater->has_failed = true;
}

static void make_parent_directories(struct arena *arena, const char *path) {
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        mkdir(arena_copy(arena, path, (size_t)(slash - path)), ACCESSPERMS);
}

static void update_file(struct updater *updater, const char *path, const char *text) {
    struct arena arena = {};
    const char *error = find_stale_reason(&arena, path, text);
    if (error && updater->is_check_only) {
        report_error(updater, arena_printf(&arena, "%s is stale: %s", path, error));
    } else if (error) {
        make_parent_directories(&arena, path);
        if (!file_replace(&arena, path, text, strlen(text)))
            report_error(updater,
                         arena_printf(&arena, "cannot write %s: %s", path, strerror(errno)));
    }
    arena_free(&arena);
}

static void update_report(struct updater *updater, const struct report *report, const char *path,
                          void (*write)(FILE *, const struct report *)) {
    struct arena arena = {};
    struct string_builder builder;
    write(string_builder_open(&builder), report);
    update_file(updater, path, string_builder_close(&builder, &arena));
    arena_free(&arena);
}

/* Only files that locked-gen wrote are ever replaced or removed among the copies. */
static bool is_woven(const char *path) {
    struct arena arena = {};
    const char *text = file_read(&arena, path, nullptr);
    bool has_banner = text && strncmp(text, woven_banner, strlen(woven_banner)) == 0;
    arena_free(&arena);
    return has_banner;
}

static void update_copy(struct updater *updater, const char *path, const char *text) {
    APPEND(updater->arena, updater->copies, path);
    if (!updater->is_check_only && file_is_regular(path) && !is_woven(path))
        report_error(updater, arena_printf(updater->arena,
                                           "%s was not written by locked-gen; move it away", path));
    else
        update_file(updater, path, text);
}

static void remove_stale_copy(struct updater *updater, const char *path) {
    if (FIND(&path, updater->copies, compare_leading_strings) || !is_woven(path))
        return;
    if (updater->is_check_only)
        report_error(updater,
                     arena_printf(updater->arena,
                                  "%s is stale: its source is gone, or has no annotations", path));
    else if (unlink(path) != 0)
        report_error(updater,
                     arena_printf(updater->arena, "cannot remove %s: %s", path, strerror(errno)));
}

static void remove_stale_copies(struct updater *updater, const char *directory) {
    SORT(updater->copies, compare_leading_strings);
    char *roots[] = {arena_printf(updater->arena, "%s", directory), nullptr};
    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, nullptr);
    if (!tree) {
        report_error(updater, arena_printf(updater->arena, "cannot list %s: %s", directory,
                                           strerror(errno)));
        return;
    }
    for (const FTSENT *entry; (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F)
            remove_stale_copy(updater, entry->fts_path);
    fts_close(tree);
}

bool update_output_directory(const struct report *report, const char *directory,
                             bool is_check_only) {
    struct arena *arena = report->arena;
    struct updater updater = {.arena = arena, .is_check_only = is_check_only};
    const char *copies = path_join(arena, directory, "woven");
    EACH(copy, report->copies)
        update_copy(&updater, path_join(arena, copies, copy->name), copy->diff->woven);
    remove_stale_copies(&updater, copies);
    update_report(&updater, report, path_join(arena, directory, "report.txt"), write_text);
    update_report(&updater, report, path_join(arena, directory, "report.json"), write_json);
    update_report(&updater, report, path_join(arena, directory, "report.html"), write_html);
    update_report(&updater, report, path_join(arena, directory, "report.sarif"), write_sarif);
    if (updater.has_failed && is_check_only)
        diagnostic_print(stderr, nullptr, 0, "note",
                         "build the target locked-review, or run this without --check, and commit "
                         "the directory");
    return !updater.has_failed;
}

/* Splits a key's printf format into text and conversions. */
#ifndef CODEGEN_ANNOTATION_KEY_FORMAT_H
#define CODEGEN_ANNOTATION_KEY_FORMAT_H

#include "lexer/diagnostics.h"

enum segment_type {
    SEGMENT_TEXT,
    SEGMENT_SIGNED,
    SEGMENT_UNSIGNED,
    SEGMENT_REAL,
    SEGMENT_CHAR,
    SEGMENT_STRING
};

enum {
    AMOUNT_ABSENT = -1,
    AMOUNT_FROM_ARGUMENT = -2 /* written as a star */
};

/* The integer type that a length modifier names. */
enum length_id {
    LENGTH_CHAR,
    LENGTH_SHORT,
    LENGTH_LONG_LONG,
    LENGTH_LONG,
    LENGTH_MAX,
    LENGTH_SIZE,
    LENGTH_DIFFERENCE,
    LENGTH_LONG_REAL,
    LENGTH_NONE,
    LENGTH_COUNT
};

struct length {
    const char *modifier, *signed_type, *unsigned_type;
};

extern const struct length key_lengths[LENGTH_COUNT];

/* Plain text, or one conversion. */
struct segment {
    enum segment_type type;
    const char *text; /* the plain text with %% undone, or the conversion as written */
    size_t offset;
    const char *flags;
    int width, precision;
    enum length_id length;
    char letter;
    /* Indices into the annotation's args: the stars use those from `first_argument` to before
     * `argument`. */
    size_t first_argument, argument;
};

struct key {
    const char *format; /* decoded, after macro expansion */
    LIST(struct segment) segments;
};

/* Parses one format and reports every error. `written` is its tokens in the source, and `expanded`
 * its tokens after macro expansion. Conversions are numbered on from `*next_argument`. */
bool key_parse(struct diagnostics *diagnostics, struct span written, struct span expanded,
               size_t *next_argument, struct key *key);

/* A key without conversions. */
struct key make_text_key(struct arena *arena, const char *text);

#endif

/* The command line of a compiler that takes gcc's options. */
#ifndef CODEGEN_COMPILER_COMMAND_LINE_H
#define CODEGEN_COMPILER_COMMAND_LINE_H

#include "support/arena.h"

/* An option with its value, or an input. */
struct argument {
    const char *word;  /* the first word; a long option is replaced by its short form */
    const char *name;  /* of an option that takes a value, such as "-I"; else the word */
    const char *value; /* joined to the name or in the next word; else nullptr */
    size_t index;      /* of the first word */
    size_t word_count; /* 2 if `value` must follow `word` as a word of its own */
    bool is_option;
};

typedef LIST(struct argument) argument_list;

/* White space separates words, quotes group them, and a backslash escapes any character. */
string_list command_split(struct arena *arena, const char *line);

/* Puts the words of each readable, regular @file in its place. `directory` may be nullptr. */
string_list command_expand(struct arena *arena, const char *directory, string_list words);

argument_list command_parse(struct arena *arena, string_list words);

/* The options that -Wp, -Xpreprocessor and -Xclang pass on. */
argument_list command_list_forwarded(struct arena *arena, argument_list arguments);

/* The number of leading `words` that run the compiler. `program_count` of them precede the first
 * option or input, which may be an option of a wrapper, as in "nice -n 5 gcc". */
size_t command_count_compiler_words(string_list words, size_t program_count);

bool is_c_file_name(const char *path);

bool argument_is(const struct argument *argument, const char *name);
bool argument_starts_with(const struct argument *argument, const char *prefix);

#endif

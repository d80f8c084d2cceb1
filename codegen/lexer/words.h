/* The words of an identifier. */
#ifndef CODEGEN_LEXER_WORDS_H
#define CODEGEN_LEXER_WORDS_H

#include "support/arena.h"

/* Splits `text` at punctuation, digits and changes of case, into lower-case words. */
string_list split_words(struct arena *arena, const char *text);

#endif

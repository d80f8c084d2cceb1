#include "redis/pipeline/check_tokens.h"

#include <stdio.h>
#include <stdlib.h>
#include <utlist.h>

struct check_token {
    struct check_token *next;
    char text[16];
    nanos valid_from, expires_at;
};

nanos locked_tokens_add(struct check_tokens *tokens, const char *text, nanos valid_from,
                        nanos expires_at) {
    nanos now = read_clock();
    struct check_token *token, *unused = nullptr;
    LL_FOREACH(tokens->entries, token) {
        if (now >= token->expires_at) {
            unused = token;
        } else if (strncmp(token->text, text, sizeof token->text - 1) == 0) {
            token->expires_at = max_i64(token->expires_at, expires_at);
            return token->valid_from;
        }
    }
    if (unused == nullptr) {
        if ((unused = malloc(sizeof *unused)) == nullptr)
            return valid_from;
        LL_PREPEND(tokens->entries, unused);
    }
    (void)snprintf(unused->text, sizeof unused->text, "%s", text);
    unused->valid_from = valid_from;
    unused->expires_at = expires_at;
    return valid_from;
}

struct locked_bytes locked_tokens_format(struct check_tokens *tokens, const char *prefix) {
    struct buffer *text = &tokens->text;
    nanos now = read_clock();
    locked_buffer_clear(text);
    locked_buffer_append(text, prefix, strlen(prefix));
    const struct check_token *token;
    LL_FOREACH(tokens->entries, token) {
        if (now >= token->valid_from && now < token->expires_at) {
            locked_buffer_append(text, ":", 1);
            locked_buffer_append(text, token->text, strlen(token->text));
        }
    }
    return text->failed ? to_bytes(prefix) : (struct locked_bytes){text->data, text->size};
}

void locked_tokens_free(struct check_tokens *tokens) {
    struct check_token *token, *next_item;
    LL_FOREACH_SAFE(tokens->entries, token, next_item)
        free(token);
    locked_buffer_free(&tokens->text);
}

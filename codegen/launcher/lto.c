#include "launcher/lto.h"

#include <string.h>

static bool requires_lto(const struct argument *argument) {
    return argument_starts_with(argument, "-fwhole-program") ||
           argument_is(argument, "-fvirtual-function-elimination") ||
           argument_is(argument, "-funified-lto") ||
           (argument_starts_with(argument, "-fsanitize=") && strstr(argument->word, "cfi"));
}

bool lto_should_be_disabled(argument_list arguments) {
    bool is_compile_only = false, has_lto = false, has_exceptions = false;
    EACH(argument, arguments) {
        if (requires_lto(argument) || argument_is(argument, "--"))
            return false;
        is_compile_only |= argument_is(argument, "-c");
        if (argument_is(argument, "-flto") || argument_starts_with(argument, "-flto="))
            has_lto = true;
        else if (argument_is(argument, "-fno-lto"))
            has_lto = false;
        else if (argument_is(argument, "-fexceptions") || argument_is(argument, "-fno-exceptions"))
            has_exceptions = argument_is(argument, "-fexceptions");
    }
    return is_compile_only && has_lto && !has_exceptions;
}

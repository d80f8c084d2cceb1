#include "support/resp.h"

#include <stdlib.h>
#include <string.h>

ssize_t resp_message_size(const char *bytes, size_t size) {
    size_t end = 0;
    for (long values_left = 1; values_left > 0; values_left--) {
        if (end >= size)
            return 0;
        const char *line = bytes + end;
        if (!*line || !strchr("+-:$*", *line))
            return -1;
        const char *line_end = memmem(line, size - end, "\r\n", 2);
        if (!line_end)
            return 0;
        end = (size_t)(line_end - bytes) + 2;
        long count = *line == '$' || *line == '*' ? strtol(line + 1, nullptr, 10) : -1;
        if (count >= 0 && *line == '$')
            end += (size_t)count + 2;
        else if (count > 0)
            values_left += count;
    }
    return end <= size ? (ssize_t)end : 0;
}

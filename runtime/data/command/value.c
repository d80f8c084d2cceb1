#include "data/command/value.h"

#include <stdlib.h>
#include <string.h>

bool locked_value_copy(struct locked_bytes bytes, struct locked_value *copy) {
    char *data = malloc(bytes.size + 1);
    if (data == nullptr)
        return false;
    if (bytes.size > 0)
        memcpy(data, bytes.data, bytes.size);
    data[bytes.size] = '\0';
    *copy = (struct locked_value){data, bytes.size, data, free};
    return true;
}

void locked_value_free(struct locked_value *value) {
    if (value == nullptr)
        return;
    if (value->release != nullptr)
        value->release(value->storage);
    *value = (struct locked_value){};
}

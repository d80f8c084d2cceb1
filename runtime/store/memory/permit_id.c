#include "store/memory/permit_id.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A permit id is the client id and the serial, each in this many hexadecimal digits. */
static constexpr size_t FIELD_DIGITS = (STORE_PERMIT_ID_SIZE - 1) / 2;

void locked_memory_format_permit_id(struct memory_owner owner, char id[STORE_PERMIT_ID_SIZE]) {
    snprintf(id, STORE_PERMIT_ID_SIZE, "%016" PRIx64 "%016" PRIx64, owner.client_id, owner.serial);
}

bool locked_memory_parse_permit_id(const char *id, struct memory_owner *owner) {
    if (strnlen(id, STORE_PERMIT_ID_SIZE) != 2 * FIELD_DIGITS ||
        strspn(id, "0123456789abcdefABCDEF") != 2 * FIELD_DIGITS)
        return false;
    char client_digits[FIELD_DIGITS + 1] = {};
    memcpy(client_digits, id, FIELD_DIGITS);
    *owner = (struct memory_owner){strtoull(client_digits, nullptr, 16),
                                   strtoull(id + FIELD_DIGITS, nullptr, 16)};
    return true;
}

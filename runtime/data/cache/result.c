#include "data/cache/result.h"

#include <string.h>

#include "sync/context/options.h"

bool locked_result_check_options(const struct locked_options *options, struct error *error) {
    const struct locked_codec *codec = options->codec;
    if (codec != nullptr &&
        (codec->name == nullptr || codec->encode == nullptr || codec->decode == nullptr))
        return locked_fail(error, LOCKED_INVALID,
                           "codec: name, encode and decode must not be NULL");
    return locked_check_range("ttl", options->ttl, 1, MAX_DURATION_MS, error) &&
           locked_check_range("stale_ttl", options->stale_ttl, 0, MAX_DURATION_MS, error) &&
           locked_check_no_lock_options(options, error);
}

bool locked_result_encode(const struct locked_codec *codec, struct locked_bytes *value,
                          char **storage) {
    *storage = nullptr;
    if (codec != nullptr) {
        char *encoded = nullptr;
        if (!codec->encode(value->data, &encoded, &value->size))
            return false;
        value->data = *storage = encoded;
    }
    return value->size <= LOCKED_MAX_VALUE_SIZE;
}

bool locked_result_decode(const struct locked_codec *codec, const struct locked_value *value,
                          const struct locked_lookup *lookup) {
    if (codec != nullptr)
        return codec->decode(value->data, value->size, lookup->result);
    if (value->size != lookup->size)
        return false;
    if (value->size > 0)
        memcpy(lookup->result, value->data, value->size);
    return true;
}

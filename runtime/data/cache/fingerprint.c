/* Callers' clients choose the arguments, so the hash must resist collisions. Unlike EVP_Digest*(),
 * SHA256_*() takes no lock and has no global state, so it works after fork() and during exit(). */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "data/cache/fingerprint.h"

#include <endian.h>
#include <locked/data/object.h>
#include <math.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <string.h>

enum value_tag : char {
    TAG_NULL = '0',
    TAG_BYTES = 'b',
    TAG_POSITIVE = '+',
    TAG_NEGATIVE = '-',
    TAG_REAL = 'r',
    TAG_INFINITY = 'i',
    TAG_NAN = 'n',
    TAG_SEPARATOR = '/'
};

static void add_number(SHA256_CTX *hash, enum value_tag tag, uint64_t number) {
    uint64_t encoded = htobe64(number);
    SHA256_Update(hash, &tag, sizeof tag);
    SHA256_Update(hash, &encoded, sizeof encoded);
}

static void add_bytes(SHA256_CTX *hash, const void *data, size_t size) {
    add_number(hash, TAG_BYTES, size);
    SHA256_Update(hash, data, size);
}

/* The sign, the exponent and 128 bits of the significand. -0 equals 0, and all NaNs are equal. */
static void add_real(SHA256_CTX *hash, long double value) {
    if (!isfinite(value)) {
        add_number(hash, isnan(value) ? TAG_NAN : TAG_INFINITY, value < 0);
        return;
    }
    int exponent;
    long double high_bits;
    long double fraction = modfl(ldexpl(frexpl(fabsl(value), &exponent), 64), &high_bits);
    add_number(hash, TAG_REAL, value < 0);
    add_number(hash, TAG_REAL, (uint64_t)exponent);
    add_number(hash, TAG_REAL, (uint64_t)high_bits);
    add_number(hash, TAG_REAL, (uint64_t)ldexpl(fraction, 64));
}

static bool add_value(SHA256_CTX *hash, const struct locked_part *part, struct error *error) {
    switch (part->type) {
    case LOCKED_PART_TEXT:
    case LOCKED_PART_PATTERN:
        break;
    case LOCKED_PART_NEXT_KEY:
        add_number(hash, TAG_SEPARATOR, 0);
        break;
    case LOCKED_PART_SIGNED:
        add_number(hash, (long long)part->integer < 0 ? TAG_NEGATIVE : TAG_POSITIVE, part->integer);
        break;
    case LOCKED_PART_UNSIGNED:
    case LOCKED_PART_CHAR:
        add_number(hash, TAG_POSITIVE, part->integer);
        break;
    case LOCKED_PART_REAL:
        add_real(hash, *(const long double *)part->data);
        break;
    case LOCKED_PART_STRING:
        if (part->data == nullptr)
            add_number(hash, TAG_NULL, 0);
        else
            add_bytes(hash, part->data, strnlen(part->data, part->size));
        break;
    case LOCKED_PART_BYTES:
    case LOCKED_PART_HEX:
        if (part->size > LOCKED_MAX_VALUE_SIZE || (part->data == nullptr && part->size > 0))
            return locked_fail(
                error, LOCKED_INVALID, "a buffer of %zu bytes for the fingerprint is %s",
                part->size, part->data == nullptr ? "NULL" : "larger than LOCKED_MAX_VALUE_SIZE");
        add_bytes(hash, part->data, part->size);
        break;
    }
    return true;
}

static struct digest finish_digest(SHA256_CTX *hash) {
    unsigned char bytes[SHA256_DIGEST_LENGTH];
    struct digest digest;
    SHA256_Final(bytes, hash);
    OPENSSL_buf2hexstr_ex(digest.text, sizeof digest.text, nullptr, bytes, sizeof bytes, '\0');
    return digest;
}

/* Whether other arguments could print the same key, as ("a:b", "c") and ("a", "b:c") do, or "a" and
 * "a " when they are padded. */
static bool is_key_ambiguous(const struct locked_part *parts, size_t key_part_count) {
    size_t argument_count = 0;
    for (size_t i = 0; i < key_part_count; i++) {
        if (parts[i].type == LOCKED_PART_REAL || parts[i].width != 0)
            return true;
        argument_count += parts[i].type != LOCKED_PART_TEXT;
    }
    return argument_count > 1;
}

bool locked_compute_fingerprint(const struct locked_part *parts, size_t key_part_count,
                                size_t part_count, struct digest *fingerprint,
                                struct error *error) {
    SHA256_CTX hash;
    SHA256_Init(&hash);
    for (size_t i = is_key_ambiguous(parts, key_part_count) ? 0 : key_part_count; i < part_count;
         i++)
        if (!add_value(&hash, &parts[i], error))
            return false;
    *fingerprint = finish_digest(&hash);
    return true;
}

struct digest locked_compute_result_format(const struct locked_lookup *lookup,
                                           const struct locked_codec *codec) {
    SHA256_CTX hash;
    SHA256_Init(&hash);
    add_bytes(&hash, lookup->format, strlen(lookup->format));
    if (codec != nullptr) {
        add_bytes(&hash, codec->name, strlen(codec->name));
    } else {
        add_number(&hash, TAG_POSITIVE, lookup->size);
        add_number(&hash, TAG_POSITIVE, __BYTE_ORDER__);
    }
    return finish_digest(&hash);
}

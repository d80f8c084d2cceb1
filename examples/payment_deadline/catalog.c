#include "catalog.h"

#include <jansson.h>
#include <locked/locked.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct product *parse_product(json_t *json) {
    const char *name;
    json_int_t cents;
    if (json_unpack(json, "{s:s, s:I}", "name", &name, "cents", &cents) != 0)
        return nullptr;
    size_t name_size = strlen(name) + 1;
    struct product *product = malloc(sizeof *product + name_size);
    if (product) {
        product->cents = cents;
        memcpy(product->name, name, name_size);
    }
    return product;
}

static bool encode_product(const void *result, char **data, size_t *size) {
    const struct product *product = *(struct product *const *)result;
    json_t *json = json_pack("{s:s, s:I}", "name", product->name, "cents", product->cents);
    *data = json_dumps(json, JSON_COMPACT);
    *size = *data ? strlen(*data) : 0;
    json_decref(json);
    return *data != nullptr;
}

static bool decode_product(const char *data, size_t size, void *result) {
    struct product **product = result;
    json_t *json = json_loadb(data, size, 0, nullptr);
    *product = parse_product(json);
    json_decref(json);
    return *product != nullptr;
}

const struct locked_codec product_json_codec = {"product v1", encode_product, decode_product};

CACHED(keys = "product:%s", ttl = 60 * 1000, codec = &product_json_codec,
       unless = result == nullptr)
struct product *find_product(const char *code) {
    printf("querying the catalog for %s\n", code);
    json_t *catalog = json_load_file("catalog.json", 0, nullptr);
    struct product *product = parse_product(json_object_get(catalog, code));
    json_decref(catalog);
    return product;
}

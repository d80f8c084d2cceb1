/* Products, from catalog.json in the working directory, which simulates a slow service. */
#ifndef CATALOG_H
#define CATALOG_H

#include <locked/cache.h>

struct product {
    long long cents;
    char name[];
};

extern const struct locked_codec product_json_codec;

/* The caller frees the result. Returns nullptr if the product cannot be loaded. */
struct product *find_product(const char *code);

#endif

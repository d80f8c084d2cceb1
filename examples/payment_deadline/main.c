/* Orders with a deadline, one request for each run: a lock for each order, a delayed queue that
 * closes orders left unpaid, and a cache in front of the catalog. */
#include "catalog.h"
#include "orders.h"

#include <locked/locked.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool handle_place_command(const char *order_id, const char *code, const char *seconds_text) {
    char *end;
    long long delay_seconds = strtoll(seconds_text, &end, 10);
    if (end == seconds_text || *end != '\0' || delay_seconds < 0 || delay_seconds > INT32_MAX) {
        fprintf(stderr, "SECONDS_TO_PAY must be a non-negative 32-bit integer, not '%s'\n",
                seconds_text);
        return false;
    }
    struct product *product = find_product(code);
    if (!product) {
        fprintf(stderr, "cannot find the product '%s'\n", code);
        return false;
    }
    printf("%s costs %lld cents\n", product->name, product->cents);
    free(product);
    return place_order(order_id, delay_seconds * 1000);
}

int main(int argc, char **argv) {
    bool ok;
    if (argc == 5 && strcmp(argv[1], "place") == 0) {
        ok = handle_place_command(argv[2], argv[3], argv[4]);
    } else if (argc == 3 && strcmp(argv[1], "pay") == 0) {
        ok = pay_order(argv[2]);
    } else if (argc == 2 && strcmp(argv[1], "close-next") == 0) {
        ok = close_next_unpaid_order();
    } else {
        fputs(
            "usage: payment_deadline place ORDER PRODUCT SECONDS_TO_PAY | pay ORDER | close-next\n",
            stderr);
        return 2;
    }
    if (locked_last_status() != LOCKED_OK) {
        fprintf(stderr, "%s: %s\n", locked_status_name(locked_last_status()), locked_last_error());
        return EXIT_FAILURE;
    }
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

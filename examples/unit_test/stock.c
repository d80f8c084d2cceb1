/* The code under test. */
#include "stock.h"

#include <stdio.h>

#include <locked/locked.h>

LOCKED(keys = "stock:%s", wait = 5000, fail = -1)
int reserve_stock(const char *sku, long quantity) {
    long available = load_stock(sku);
    if (available < quantity || !locked_still_held())
        return -1;
    save_stock(sku, available - quantity);
    return 0;
}

THROTTLED(keys = "alert:%s", rate = 1, per = 3600 * 1000, fail = -1)
int send_restock_alert(const char *sku) {
    printf("restock %s\n", sku);
    return 0;
}

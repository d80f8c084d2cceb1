#ifndef STOCK_H
#define STOCK_H

/* These return 0 on success, and -1 if they changed nothing. */
int reserve_stock(const char *sku, long quantity);
int send_restock_alert(const char *sku);

/* The database, which the tests replace. */
long load_stock(const char *sku);
void save_stock(const char *sku, long quantity);

#endif

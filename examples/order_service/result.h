/* The result of an operation. api.c has the HTTP response for each. */
#ifndef RESULT_H
#define RESULT_H

/* Idempotency records store these values, so add new ones at the end. */
enum result {
    RESULT_OK,
    RESULT_REFUSED, /* by an annotation; see locked_get_last_outcome() */
    RESULT_DATABASE_ERROR,
    RESULT_STALE_TOKEN,
    RESULT_NO_SUCH_ITEM,
    RESULT_NO_SUCH_ORDER,
    RESULT_OUT_OF_STOCK,
    RESULT_ORDER_ID_REUSED,
    RESULT_ORDER_NOT_OPEN,
    RESULT_PAYMENT_INCOMPLETE
};

#endif

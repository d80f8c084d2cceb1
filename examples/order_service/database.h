/* PostgreSQL at DATABASE_URL, through a pool of connections. Thread-safe.
 *
 * Every statement is its own transaction, so a paused process never holds a row lock. */
#ifndef DATABASE_H
#define DATABASE_H

#include "result.h"

#include <stdint.h>

constexpr int MAX_COLUMNS = 8;
constexpr int INTEGER_TEXT_SIZE = sizeof "-9223372036854775808";

/* The first row of a statement whose columns are integers. NULL reads as 0. */
struct row {
    bool failed; /* the error is logged; the statement may or may not have been committed */
    bool found;
    int64_t columns[MAX_COLUMNS];
};

/* The parameters are strings, and end with nullptr. */
[[gnu::sentinel]] struct row query_row(const char *sql, ...);

/* An integer as a parameter, valid until the end of the enclosing block. */
#define INTEGER(value) format_integer((char[INTEGER_TEXT_SIZE]){}, (int64_t)(value))
const char *format_integer(char text[static INTEGER_TEXT_SIZE], int64_t value);

/* RESULT_OK, RESULT_DATABASE_ERROR, or `not_found` if the statement returned no row. */
enum result get_row_result(struct row row, enum result not_found);

/* Creates the tables of schema.sql in an empty database. */
bool create_schema();

/* Call it once no thread runs a statement. */
void close_database();

#endif

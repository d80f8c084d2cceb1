/* bank_transfer FROM TO CENTS
 *
 * Moves money between two accounts, each a file named by its number that holds the balance. The key
 * list locks both or neither, so transfers in opposite directions cannot deadlock. */
#include <locked/locked.h>

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum transfer_result {
    TRANSFER_DONE,
    TRANSFER_NO_FUNDS,
    TRANSFER_BAD_ACCOUNT,
    TRANSFER_REFUSED
};

static bool parse_amount(const char *text, long *amount) {
    char *end;
    errno = 0;
    *amount = strtol(text, &end, 10);
    return errno == 0 && end != text && (*end == '\0' || *end == '\n') && *amount >= 0;
}

static FILE *open_account(long account, const char *mode) {
    char path[24];
    snprintf(path, sizeof path, "%ld", account);
    return fopen(path, mode);
}

static bool read_balance(long account, long *cents) {
    char line[24];
    FILE *file = open_account(account, "r");
    if (!file)
        return false;
    bool ok = fgets(line, sizeof line, file) && parse_amount(line, cents);
    fclose(file);
    return ok;
}

static bool write_balance(long account, long cents) {
    FILE *file = open_account(account, "w");
    if (!file)
        return false;
    fprintf(file, "%ld\n", cents);
    return fclose(file) == 0;
}

LOCKED(keys = {"account:%ld", "account:%ld"}, wait = 10000, fail = TRANSFER_REFUSED)
static enum transfer_result transfer_funds(long from, long to, long cents) {
    long source_balance;
    long target_balance;
    if (from == to || !read_balance(from, &source_balance) || !read_balance(to, &target_balance) ||
        target_balance > LONG_MAX - cents)
        return TRANSFER_BAD_ACCOUNT;
    if (source_balance < cents)
        return TRANSFER_NO_FUNDS;
    /* A real store makes these two writes one transaction, to survive a crash. */
    if (!write_balance(from, source_balance - cents) || !write_balance(to, target_balance + cents))
        return TRANSFER_BAD_ACCOUNT;
    return TRANSFER_DONE;
}

int main(int argc, char **argv) {
    long from;
    long to;
    long cents;
    if (argc != 4 || !parse_amount(argv[1], &from) || !parse_amount(argv[2], &to) ||
        !parse_amount(argv[3], &cents)) {
        fputs("usage: bank_transfer FROM TO CENTS\n", stderr);
        return 2;
    }
    enum transfer_result result = transfer_funds(from, to, cents);
    if (result == TRANSFER_NO_FUNDS)
        fputs("insufficient funds\n", stderr);
    if (result == TRANSFER_BAD_ACCOUNT)
        fputs("FROM and TO must be two different, valid accounts\n", stderr);
    /* Refused, or the lock was lost while the transfer ran. */
    if (locked_last_status() != LOCKED_OK) {
        fprintf(stderr, "%s: %s\n", locked_status_name(locked_last_status()), locked_last_error());
        return EXIT_FAILURE;
    }
    return result == TRANSFER_DONE ? EXIT_SUCCESS : EXIT_FAILURE;
}

#include <locked/data/sorted.h>

#include <math.h>

#include <hiredis/hiredis.h>

#include "data/command/bulk.h"
#include "data/command/pop.h"
#include "data/command/scan.h"
#include "data_scripts.h"

#define MESSAGE_NAN_SCORE "a score is NaN"

static struct data_command refuse_nan_scores(double a, double b, struct data_command command) {
    return refuse_unless(!isnan(a) && !isnan(b), MESSAGE_NAN_SCORE, command);
}

enum locked_status locked_sorted_add(struct locked_object set, struct locked_bytes member,
                                     double score, bool *added) {
    return locked_data_run(DATA_SORTED_SET, set,
                           refuse_nan_scores(score, 0, WRITE("ZADD", KEY, DOUBLE(score), member)),
                           as_flag(added));
}

static const char *encode_scored(const struct bulk *bulk, size_t index, struct locked_bytes *args,
                                 struct bulk_text *text) {
    const struct locked_scored *scored = (const struct locked_scored *)bulk->items + index;
    args[0] = locked_format_double(scored->score, text->numbers[0]);
    args[1] = scored->member;
    return isnan(scored->score) ? MESSAGE_NAN_SCORE : nullptr;
}

enum locked_status locked_sorted_add_all(struct locked_object set,
                                         const struct locked_scored *members, size_t count,
                                         int64_t *added) {
    return locked_data_run_bulk(DATA_SORTED_SET, set,
                                (struct bulk){"ZADD", true, members, count, 2, encode_scored},
                                as_integer(added));
}

enum locked_status locked_sorted_add_score(struct locked_object set, struct locked_bytes member,
                                           double delta, double *score) {
    return locked_data_run(
        DATA_SORTED_SET, set,
        refuse_nan_scores(delta, 0, WRITE("ZINCRBY", KEY, DOUBLE(delta), member)),
        locked_as_double(score));
}

enum locked_status locked_sorted_remove(struct locked_object set, struct locked_bytes member,
                                        bool *removed) {
    return locked_data_run(DATA_SORTED_SET, set, WRITE("ZREM", KEY, member), as_flag(removed));
}

enum locked_status locked_sorted_score(struct locked_object set, struct locked_bytes member,
                                       double *score) {
    return locked_data_run(DATA_SORTED_SET, set, READ("ZSCORE", KEY, member),
                           locked_as_double(score));
}

enum locked_status locked_sorted_rank(struct locked_object set, struct locked_bytes member,
                                      int64_t *rank) {
    return locked_data_run(DATA_SORTED_SET, set, READ("ZRANK", KEY, member), locked_as_index(rank));
}

enum locked_status locked_sorted_size(struct locked_object set, int64_t *size) {
    return locked_data_run(DATA_SORTED_SET, set, READ("ZCARD", KEY), as_integer(size));
}

struct popped_member {
    struct locked_value member;
    double score;
};

static bool decode_popped(const struct data_result *result, redisReply **reply) {
    struct popped_member *popped = result->out;
    popped->score = NAN;
    if (!locked_reply_is_string_array(*reply, 2))
        return false;
    return (*reply)->elements == 0 ||
           (locked_reply_parse_double((*reply)->element[1], &popped->score) &&
            locked_reply_move_value(&(*reply)->element[0], &popped->member));
}

static void discard_popped(const struct data_result *result) {
    locked_value_free(&((struct popped_member *)result->out)->member);
}

static enum locked_status pop_member(struct locked_object set, const char *command_name,
                                     struct locked_value *member, double *score) {
    struct popped_member popped;
    struct data_step step = {set,
                             refuse_unless(member, MESSAGE_NULL_RESULT, WRITE(command_name, KEY)),
                             {.out = &popped,
                              .size = sizeof popped,
                              .decode = decode_popped,
                              .discard = discard_popped}};
    enum locked_status status = locked_data_run_pop(
        DATA_SORTED_SET, &(struct pop){.step = step, .element = &popped.member});
    if (member)
        *member = popped.member;
    if (score)
        *score = popped.score;
    return status;
}

enum locked_status locked_sorted_pop_first(struct locked_object set, struct locked_value *member,
                                           double *score) {
    return pop_member(set, "ZPOPMIN", member, score);
}

enum locked_status locked_sorted_pop_last(struct locked_object set, struct locked_value *member,
                                          double *score) {
    return pop_member(set, "ZPOPMAX", member, score);
}

enum locked_status locked_sorted_count(struct locked_object set, double min, double max,
                                       int64_t *count) {
    return locked_data_run(
        DATA_SORTED_SET, set,
        refuse_nan_scores(min, max, READ("ZCOUNT", KEY, DOUBLE(min), DOUBLE(max))),
        as_integer(count));
}

enum locked_status locked_sorted_remove_range(struct locked_object set, double min, double max,
                                              int64_t *removed) {
    return locked_data_run(
        DATA_SORTED_SET, set,
        refuse_nan_scores(min, max, WRITE("ZREMRANGEBYSCORE", KEY, DOUBLE(min), DOUBLE(max))),
        as_integer(removed));
}

struct range_iteration {
    struct locked_object set;
    double min, max;
    bool is_reversed;
    locked_scored_fn *visit;
    void *context;
};

static enum locked_status fetch_first_page(const struct range_iteration *iteration,
                                           redisReply **page) {
    struct data_command command =
        READ(iteration->is_reversed ? "ZREVRANGEBYSCORE" : "ZRANGEBYSCORE", KEY,
             DOUBLE(iteration->is_reversed ? iteration->max : iteration->min),
             DOUBLE(iteration->is_reversed ? iteration->min : iteration->max),
             LITERAL("WITHSCORES"), LITERAL("LIMIT"), LITERAL("0"), INTEGER(PAGE_ELEMENT_COUNT));
    return locked_data_run(DATA_SORTED_SET, iteration->set,
                           refuse_nan_scores(iteration->min, iteration->max, command),
                           locked_as_strings(page));
}

/* Replaces `*page`, which is full, with the page after its last member. */
static enum locked_status fetch_next_page(const struct range_iteration *iteration,
                                          redisReply **page) {
    redisReply *previous = *page;
    redisReply **last = &previous->element[previous->elements - 2];
    enum locked_status status =
        locked_data_run(DATA_SORTED_SET, iteration->set,
                        READ_SCRIPT(locked_sorted_page_lua, locked_reply_get_bytes(last[0]),
                                    locked_reply_get_bytes(last[1]),
                                    INTEGER(iteration->is_reversed), INTEGER(PAGE_ELEMENT_COUNT)),
                        locked_as_strings(page));
    freeReplyObject(previous);
    return status;
}

static enum locked_status iterate_range(const struct range_iteration *iteration) {
    if (!iteration->visit)
        return locked_data_refuse(iteration->set, MESSAGE_NULL_CALLBACK);
    redisReply *page;
    enum locked_status status = fetch_first_page(iteration, &page);
    for (; status == LOCKED_OK; status = fetch_next_page(iteration, &page)) {
        bool succeeded = page->elements % 2 == 0, has_more = succeeded;
        for (size_t i = 0; has_more && i < page->elements; i += 2) {
            struct locked_scored scored = {locked_reply_get_bytes(page->element[i]), 0};
            succeeded = locked_reply_parse_double(page->element[i + 1], &scored.score);
            has_more = succeeded && scored.score >= iteration->min &&
                       scored.score <= iteration->max &&
                       iteration->visit(scored, iteration->context);
        }
        if (!has_more || page->elements / 2 < PAGE_ELEMENT_COUNT) {
            freeReplyObject(page);
            return succeeded ? locked_data_succeed() : locked_data_fail_unexpected_reply();
        }
    }
    return status;
}

enum locked_status locked_sorted_each(struct locked_object set, double min, double max,
                                      locked_scored_fn *visit, void *context) {
    return iterate_range(&(struct range_iteration){set, min, max, false, visit, context});
}

enum locked_status locked_sorted_each_reversed(struct locked_object set, double min, double max,
                                               locked_scored_fn *visit, void *context) {
    return iterate_range(&(struct range_iteration){set, min, max, true, visit, context});
}

#include <locked/data/geo.h>

#include <math.h>

#include <hiredis/hiredis.h>

#include "data/command/bulk.h"
#include "data/command/scan.h"

static const char *validate_point(struct locked_point point) {
    if (!(fabs(point.longitude) <= 180))
        return "a longitude must be from -180 to 180";
    return fabs(point.latitude) <= 85.05112878
               ? nullptr
               : "a latitude must be from -85.05112878 to 85.05112878";
}

enum locked_status locked_geo_add(struct locked_object geo, struct locked_bytes member,
                                  struct locked_point point, bool *added) {
    struct data_command command =
        WRITE("GEOADD", KEY, DOUBLE(point.longitude), DOUBLE(point.latitude), member);
    command.refusal_reason = validate_point(point);
    return locked_data_run(DATA_GEO, geo, command, as_flag(added));
}

static const char *encode_place(const struct bulk *bulk, size_t index, struct locked_bytes *args,
                                struct bulk_text *text) {
    const struct locked_place *place = (const struct locked_place *)bulk->items + index;
    args[0] = locked_format_double(place->point.longitude, text->numbers[0]);
    args[1] = locked_format_double(place->point.latitude, text->numbers[1]);
    args[2] = place->member;
    return validate_point(place->point);
}

enum locked_status locked_geo_add_all(struct locked_object geo, const struct locked_place *places,
                                      size_t count, int64_t *added) {
    return locked_data_run_bulk(DATA_GEO, geo,
                                (struct bulk){"GEOADD", true, places, count, 3, encode_place},
                                as_integer(added));
}

static bool is_array_of(const redisReply *reply, size_t count) {
    return reply->type == REDIS_REPLY_ARRAY && reply->elements == count;
}

static bool read_point(const redisReply *reply, struct locked_point *point) {
    return is_array_of(reply, 2) &&
           locked_reply_parse_double(reply->element[0], &point->longitude) &&
           locked_reply_parse_double(reply->element[1], &point->latitude);
}

static bool decode_position(const struct data_result *result, redisReply **reply) {
    struct locked_point *point = result->out;
    *point = (struct locked_point){NAN, NAN};
    return is_array_of(*reply, 1) && ((*reply)->element[0]->type == REDIS_REPLY_NIL ||
                                      read_point((*reply)->element[0], point));
}

enum locked_status locked_geo_position(struct locked_object geo, struct locked_bytes member,
                                       struct locked_point *point) {
    return locked_data_run(
        DATA_GEO, geo, READ("GEOPOS", KEY, member),
        (struct data_result){.out = point, .size = sizeof *point, .decode = decode_position});
}

enum locked_status locked_geo_distance(struct locked_object geo, struct locked_bytes from,
                                       struct locked_bytes to, double *meters) {
    return locked_data_run(DATA_GEO, geo, READ("GEODIST", KEY, from, to), locked_as_double(meters));
}

static bool read_match(const redisReply *match, struct locked_place *place, double *meters) {
    if (!is_array_of(match, 3) || match->element[0]->type != REDIS_REPLY_STRING)
        return false;
    place->member = locked_reply_get_bytes(match->element[0]);
    return locked_reply_parse_double(match->element[1], meters) &&
           read_point(match->element[2], &place->point);
}

static const char *validate_search(struct locked_point center, double meters, size_t limit) {
    if (!(meters >= 0) || isinf(meters))
        return "the radius must be finite and not negative";
    if (limit == 0 || limit > LOCKED_MAX_BULK)
        return "the limit must be from 1 to LOCKED_MAX_BULK";
    return validate_point(center);
}

enum locked_status locked_geo_search(struct locked_object geo, struct locked_point center,
                                     double meters, size_t limit, locked_place_fn *visit,
                                     void *context) {
    if (!visit)
        return locked_data_refuse(geo, MESSAGE_NULL_CALLBACK);
    struct data_command command = READ(
        "GEOSEARCH", KEY, LITERAL("FROMLONLAT"), DOUBLE(center.longitude), DOUBLE(center.latitude),
        LITERAL("BYRADIUS"), DOUBLE(meters), LITERAL("m"), LITERAL("ASC"), LITERAL("COUNT"),
        INTEGER((int64_t)limit), LITERAL("WITHDIST"), LITERAL("WITHCOORD"));
    command.refusal_reason = validate_search(center, meters, limit);
    redisReply *matches;
    enum locked_status status = locked_data_run(DATA_GEO, geo, command, locked_as_array(&matches));
    if (status != LOCKED_OK)
        return status;
    bool succeeded = true, has_more = true;
    for (size_t i = 0; has_more && i < matches->elements; i++) {
        struct locked_place place;
        double distance;
        succeeded = read_match(matches->element[i], &place, &distance);
        has_more = succeeded && visit(place, distance, context);
    }
    freeReplyObject(matches);
    return succeeded ? locked_data_succeed() : locked_data_fail_unexpected_reply();
}

/* Members with geographic coordinates (Redisson's RGeo). It is a sorted set, so sorted.h removes,
 * counts and iterates over its members. */
#ifndef LOCKED_DATA_GEO_H
#define LOCKED_DATA_GEO_H

#include <locked/data/object.h>

LOCKED_BEGIN_DECLS

struct locked_point {
    double longitude; /* -180 to 180 */
    double latitude;  /* -85.05112878 to 85.05112878 */
};

struct locked_place {
    struct locked_bytes member;
    struct locked_point point;
};

/* As locked_visit_fn. */
typedef bool locked_place_fn(struct locked_place place, double meters, void *context);

/* Adds the member, or moves it. */
LOCKED_API enum locked_status locked_geo_add(struct locked_object geo, struct locked_bytes member,
                                             struct locked_point point, bool *added);

/* One atomic command. */
LOCKED_API enum locked_status locked_geo_add_all(struct locked_object geo,
                                                 const struct locked_place *places, size_t count,
                                                 int64_t *added);

/* Both set NaN for an absent member. */
LOCKED_API enum locked_status locked_geo_position(struct locked_object geo,
                                                  struct locked_bytes member,
                                                  struct locked_point *point);
LOCKED_API enum locked_status locked_geo_distance(struct locked_object geo,
                                                  struct locked_bytes from, struct locked_bytes to,
                                                  double *meters);

/* Visits the members within `meters` of `center`, nearest first, up to `limit` of them (1 to
 * LOCKED_MAX_BULK). */
LOCKED_API enum locked_status locked_geo_search(struct locked_object geo,
                                                struct locked_point center, double meters,
                                                size_t limit, locked_place_fn *visit,
                                                void *context);

LOCKED_END_DECLS

#endif

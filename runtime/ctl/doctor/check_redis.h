/* The checks of `lockedctl doctor` for a Redis deployment. */
#ifndef LOCKED_CTL_DOCTOR_CHECK_REDIS_H
#define LOCKED_CTL_DOCTOR_CHECK_REDIS_H

#include "ctl/target.h"

/* The `check_deployment` of struct inspector. */
bool check_redis(const struct target *target, struct findings *findings);

#endif

/* The checks of `lockedctl doctor` for ZooKeeper. */
#ifndef LOCKED_CTL_ZOOKEEPER_CHECK_ENSEMBLE_H
#define LOCKED_CTL_ZOOKEEPER_CHECK_ENSEMBLE_H

#include "ctl/target.h"

/* The `check_deployment` of struct inspector. */
bool check_ensemble(const struct target *target, struct findings *findings);

#endif

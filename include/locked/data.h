/* Data that services share through Redis. Link Locked::data (pkg-config: locked-data).
 * data/object.h has the rules that hold for every object. */
#ifndef LOCKED_DATA_H
#define LOCKED_DATA_H

#include <locked/data/atomic.h>
#include <locked/data/bitset.h>
#include <locked/data/bloom.h>
#include <locked/data/bucket.h>
#include <locked/data/delayed.h>
#include <locked/data/geo.h>
#include <locked/data/list.h>
#include <locked/data/local_map.h>
#include <locked/data/map.h>
#include <locked/data/object.h>
#include <locked/data/queue.h>
#include <locked/data/set.h>
#include <locked/data/sorted.h>
#include <locked/data/topic.h>
#include <locked/data/transaction.h>

#endif

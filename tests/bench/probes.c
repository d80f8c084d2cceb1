#include "probes.h"

const struct probe probes[PROBE_COUNT] = {
    {"held", "100,000 locks held and renewed", probe_held_locks},
    {"sleepers", "1,000 sleeping waiters", probe_sleeping_waiters},
    {"plain-file", "A file without annotations", probe_plain_file},
    {"annotated-file", "A large annotated file", probe_annotated_file},
};

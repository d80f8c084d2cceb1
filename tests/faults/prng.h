/* A seeded pseudo-random number generator. Each thread needs its own. */
#ifndef LOCKED_FAULTS_PRNG_H
#define LOCKED_FAULTS_PRNG_H

#include <stdint.h>
#include <stdlib.h>

struct prng {
    unsigned short state[3];
};

static inline struct prng seed_prng(uint32_t seed, int stream) {
    return (struct prng){
        {(unsigned short)seed, (unsigned short)stream, (unsigned short)(seed >> 16)}};
}

/* Returns a number from 0 to `limit` - 1. */
static inline int draw_random(struct prng *prng, int limit) {
    return (int)(erand48(prng->state) * limit);
}

#endif

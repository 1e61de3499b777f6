/* The race that decides a SlotRing's owners. Each member visits all the slots in an order of its
 * own, at a pace set by its weight, and a slot goes to whoever comes first.
 *
 * A slot's place in a member's order is its rank. docs/placement.md has the formulas. */
#ifndef MB_SLOT_RACE_H
#define MB_SLOT_RACE_H

#include "core/ring/ring.h"
#include "core/util/logarithm.h"

enum { MB_ROUNDS = 4 };
#define MB_MIXER UINT32_C(0x9E3779B1)
#define MB_UNMIXER UINT32_C(0x0E8B2F51) /* its inverse modulo 2^32 */

typedef struct {
    uint32_t offsets[MB_ROUNDS];
    uint64_t fine;       /* the bits of a draw that follow the rank */
    uint64_t reciprocal; /* of its units of weight; 0 for a member that does not run */
} mb_runner;

/* There are 2^bits slots. */
typedef struct {
    uint32_t bits, mask, fold;
} mb_course;

/* One block for mb_free. Arrays are by id, and padded to a multiple of 8. */
typedef struct {
    mb_course course;
    bool even; /* all who run have one weight, so draws alone order them */
    uint32_t count;
    size_t size;
    mb_runner *runners;
    /* The same again, an array for each field, for vector code to read. */
    uint32_t *offsets[MB_ROUNDS];
    uint32_t *fine; /* only the top half */
    float *inverse_units;

    /* Members that share a placement key visit the slots in one order, so they form a line in which
     * nobody overtakes. Only the first of each line, its leader, can own a slot. */
    uint32_t *leader_of;
    uint32_t *next_in_line; /* MB_NOBODY after the last */
    uint32_t *leaders;      /* a list of ids */
    uint32_t leader_count;
    uint64_t leader_units;

    /* Kept by slot_ring_build.c. */
    uint64_t reach;       /* no slot's owner has a greater weighted distance */
    uint64_t built_units; /* `leader_units`, when `reach` was last exact */
} mb_race;

/* Makes the race in `ring->state`, which the caller frees even after a failure. The ring has
 * owners.
 */
MB_CHECKED mb_status mb_race_make(mb_ring *ring, mb_pace *pace);

MB_INLINE bool mb_is_leader(const mb_race *race, uint32_t id) {
    return race->runners[id].reciprocal && race->leader_of[id] == id;
}

MB_INLINE uint32_t mb_mix(mb_course course, uint32_t x, uint32_t offset) {
    x = (x + offset) * MB_MIXER & course.mask;
    return x ^ x >> course.fold;
}

MB_INLINE uint32_t mb_unmix(mb_course course, uint32_t x, uint32_t offset) {
    return ((x ^ x >> course.fold) * MB_UNMIXER - offset) & course.mask;
}

MB_INLINE uint32_t mb_rank_of(mb_course course, const uint32_t offsets[MB_ROUNDS], uint32_t slot) {
    return mb_mix(
        course,
        mb_mix(course, mb_mix(course, mb_mix(course, slot, offsets[0]), offsets[1]), offsets[2]),
        offsets[3]);
}

/* The slots that a member visits at `count` ranks from `first`. */
void mb_slots_at_ranks(mb_course course, const mb_runner *runner, uint32_t first, size_t count,
                       uint32_t *slots);

/* The draw with its bits inverted, so that less is better. */
MB_INLINE uint64_t mb_lateness(mb_course course, const mb_runner *runner, uint32_t rank) {
    return (uint64_t)rank << (64 - course.bits) | runner->fine;
}

/* When a member reaches the slot of this rank. It never falls as the rank rises. In an even race,
 * lateness gives the same order with no logarithm. */
MB_INLINE uint64_t mb_arrival(mb_course course, const mb_runner *runner, uint32_t rank, bool even) {
    const uint64_t lateness = mb_lateness(course, runner, rank);
    return even ? lateness : mb_weighted_distance(~lateness, runner->reciprocal);
}

MB_INLINE uint64_t mb_arrival_at(const mb_race *race, uint32_t id, uint32_t slot, bool even) {
    const mb_runner *runner = &race->runners[id];
    return mb_arrival(race->course, runner, mb_rank_of(race->course, runner->offsets, slot), even);
}

/* Whether member `a` comes before `b` in a slot's order. */
bool mb_comes_first(const mb_ring *ring, uint32_t slot, uint32_t a, uint32_t b);

/* As a scheme's `first_few`. */
bool mb_first_to_slot(const mb_ring *ring, uint32_t slot, const uint32_t *groups, size_t wanted,
                      uint32_t *ids);

/* Finds the owners of up to MB_BLOCK slots by asking every leader, and returns a weighted distance
 * that none of theirs exceeds. */
uint64_t mb_winners_of(const mb_ring *ring, const uint32_t *slots, size_t count, uint32_t *ids);

#endif

/* Tallies each member's load in a ring: over some traffic, or exactly, over every position or slot.
 * With a second ring it also tallies the copies that move. Results number a member by the rank of
 * its name. */
#ifndef MB_LOADS_H
#define MB_LOADS_H

#include "core/analysis/distinct.h"
#include "core/analysis/hot_keys.h"
#include "core/analysis/transfers.h"

/* What is kept for one of the two rings. */
typedef struct {
    const mb_ring *ring; /* NULL for a second ring that is not there */
    const int32_t *ranks;
    size_t copies;
    mb_walk walk;        /* open if there are several copies */
    uint32_t *holders;   /* the ids that hold each copy of a block of keys */
    uint32_t *other_ids; /* by id: the same name's id in the other ring, or MB_NOBODY */
    bool *holds;         /* by id, and all false between keys */
    double *loads;       /* by rank */
} mb_side;

/* The copies to make, one list for each column. `firsts` has rows, slots, or the first positions of
 * ranges. Only ranges have `lasts`. */
typedef struct {
    mb_list firsts, lasts;    /* of uint64_t */
    mb_list sources, targets; /* of int32_t */
} mb_moves;

/* Set the options, zero the rest, and close it whatever happened. */
typedef struct {
    bool keeps_moves;
    bool counts_keys_once; /* each at its last size */
    size_t most_hot_keys;  /* 0 for no search for the hottest */
    mb_pace *pace;

    mb_side before, after;
    mb_hot_keys hot;
    mb_distinct distinct;
    mb_transfers transfers;
    mb_moves moves;
} mb_tally;

/* Whether both rings give every key one and the same position, which alone decides its owners. */
bool mb_share_positions(const mb_ring *a, const mb_ring *b);
/* Whether a key's slot in the finer of two tables decides its owners in both. */
bool mb_share_slots(const mb_ring *a, const mb_ring *b);

/* `after` may be NULL. `replicas` is 1 or more. */
MB_CHECKED mb_status mb_tally_open(mb_tally *tally, const mb_ring *before, const mb_ring *after,
                                   size_t replicas);
void mb_tally_close(mb_tally *tally);

MB_CHECKED mb_status mb_tally_traffic(mb_tally *tally, const mb_traffic *traffic);
/* In place of traffic, for rings that share positions or slots. Amounts are then fractions of all
 * keys. */
MB_CHECKED mb_status mb_tally_exactly(mb_tally *tally);
/* The same for rings with slots. `loads` has an amount for each slot of the finer ring, or is NULL
 * for its fraction of all keys. */
MB_CHECKED mb_status mb_tally_slots(mb_tally *tally, const double *loads);
/* Call it once, before reading the results. */
MB_CHECKED mb_status mb_tally_finish(mb_tally *tally);

#endif

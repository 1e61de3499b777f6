/* The state of a plan for keys that have both sizes and replicas. by_size_with_replicas.c makes the
 * plan, and copy_trades.c levels it. */
#ifndef MB_SIZED_COPIES_H
#define MB_SIZED_COPIES_H

#include "core/work/quotas.h"

typedef struct {
    uint64_t aim;      /* its share, as far as zones allow and once huge keys are set aside */
    uint64_t limit;    /* above this it gives copies away, unless it has one that alone is larger */
    uint64_t promised; /* the most that it may end with */
    uint64_t load, huge_load;
    uint32_t copies,
        huge_copies; /* a huge copy is above the limit, and one of size 0 is not counted */
} mb_carrier;

/* A key is known as an item, by its place in order of falling size. */
typedef struct {
    mb_planner *planner;
    uint32_t replicas;
    mb_sizes keys;
    mb_quotas quotas;
    uint32_t optional;    /* how many of a key's copies are not owed to any one zone */
    uint32_t *owners;     /* by copy. Each item has `replicas` in a row */
    mb_carrier *carriers; /* by member */
    /* A limit that is tighter than the promise is not worth a refill, or a second round of moves
     * when a plan is fed back. So it is then taken as a quarter higher. */
    bool is_lenient;
    struct mb_market *market; /* for copy_trades.c */
} mb_sized_copies;

/* Just under 2% more. */
MB_INLINE uint64_t mb_with_margin(uint64_t load) { return load + load / 51; }

MB_INLINE uint64_t mb_most_load(const mb_sized_copies *plan, const mb_carrier *carrier) {
    const uint64_t most =
        carrier->huge_copies == 1 ? mb_with_margin(carrier->huge_load) : carrier->limit;
    return MB_MIN(plan->is_lenient ? most + most / 4 : most, carrier->promised);
}

MB_INLINE bool mb_is_overloaded(const mb_sized_copies *plan, const mb_carrier *carrier) {
    return carrier->load > mb_most_load(plan, carrier);
}

/* `sign` is 1 to add a copy, or -1 to take one away. */
MB_INLINE void mb_carry(mb_carrier *carrier, uint64_t size, int sign) {
    carrier->load += (uint64_t)sign * size;
    carrier->copies += size ? (uint32_t)sign : 0;
    if (size > carrier->limit) {
        carrier->huge_load += (uint64_t)sign * size;
        carrier->huge_copies += (uint32_t)sign;
    }
}

/* Every copy has an owner. Nothing moves unless a member is overloaded or far below its aim, and
 * no member is taken above its limit, nor a key from its last holder. Returns whether anything
 * moved. */
bool mb_trade_copies(mb_sized_copies *plan);

#endif

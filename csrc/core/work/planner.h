/* The state and tools that the rules of mb_distribute share. mb_choose_leaders uses the tools.
 *
 * A key is known by its turn, which is its place in the order that the rule takes keys. A member is
 * known by its place, in order of name, among those that can get keys. So nothing here depends on
 * the order of the arguments or on the ring's history. */
#ifndef MB_PLANNER_H
#define MB_PLANNER_H

#include "core/ring/walk.h"
#include "core/util/list.h"
#include "core/work/wide.h"

/* The most keys times replicas, and the most keys in an earlier plan. */
#define MB_MAX_COPIES (UINT32_C(1) << 30)

/* The arguments of mb_distribute. */
typedef struct {
    uint32_t count;
    const mb_bytes *keys;  /* as given: these bytes tell one key from another */
    const mb_bytes *spelt; /* as the layout spells them */
    const double *sizes;   /* finite and 0 or more. NULL for none */
    /* NULL, or a number below `count` for each key's label. Not with sizes or replicas. */
    const uint32_t *labels;
    uint32_t replicas; /* from 1 to `walk->available` */
    /* The earlier plan, as pairs of a key and the id of a member that had it. */
    uint32_t previous_count;
    const mb_bytes *previous_keys;
    const uint32_t *previous_owners;
} mb_work;

typedef struct mb_orders mb_orders;

typedef struct {
    mb_walk *walk;
    const mb_work *work;
    mb_pace *pace;
    mb_status status; /* the first failure: after it, loops end and nothing more is allocated */
    mb_list blocks;   /* to free at the end */
    mb_orders *orders;

    uint32_t members;
    uint32_t *ids;     /* by member */
    uint32_t *by_id;   /* the member, or MB_NOBODY */
    uint64_t *weights; /* by member, as whole numbers */
    uint64_t total_weight;

    uint32_t keys;
    const uint32_t *rows;    /* by turn: the key's index in `work` */
    uint32_t *first_choices; /* by turn: the first member in the key's order */
    uint32_t *holders;       /* the members that had each key in the earlier plan, rising */
    uint32_t *holder_starts; /* a key's are from holder_starts[turn] to holder_starts[turn + 1] */
    uint32_t most_holders;   /* of any one key */
    uint32_t *owners;        /* the result: `replicas` members for each turn, first MB_NOBODY */
} mb_planner;

/* Zeroed memory that lasts until the plan is made. NULL once the planner has failed. */
void *mb_planner_array(mb_planner *planner, size_t count, size_t item_size);

/* Frees those arrays, and returns the status. */
mb_status mb_planner_end(mb_planner *planner);

/* Counts work, and returns whether to go on. */
MB_INLINE bool mb_planner_works(mb_planner *planner, uint64_t steps) {
    if (MB_LIKELY(planner->status == MB_OK)) {
        planner->status = mb_count_steps(planner->pace, steps);
    }
    return planner->status == MB_OK;
}

/* The numbers below `count`, by rising `key_of` and then by themselves. NULL on failure. */
uint32_t *mb_planner_sort(mb_planner *planner, uint32_t count,
                          uint64_t (*key_of)(const void *context, uint32_t item),
                          const void *context);
/* A `key_of` for falling values, whose context is an array of uint64_t. */
uint64_t mb_greatest_first(const void *values, uint32_t item);

/* Scales numbers that are finite and 0 or more by one power of two, and rounds them up, so that
 * their sum is below 2^60. Returns the sum. */
uint64_t mb_make_whole(mb_planner *planner, const double *numbers, uint32_t count, uint64_t *whole);

/* The keys by falling size, as whole numbers. The first `items` are those whose size is not 0. */
typedef struct {
    uint32_t items;
    uint32_t *turns;
    uint64_t *sizes;
    uint64_t total;
} mb_sizes;

mb_sizes mb_sort_by_size(mb_planner *planner);

/* The keys' indices by hash and then by bytes, with equal keys in the order given, unless there are
 * `ids`: then they go by member. The caller frees the result, and checks the status. */
mb_ranked *mb_sort_keys(mb_planner *planner, const mb_bytes *keys, const uint32_t *ids,
                        uint32_t count);

MB_INLINE uint32_t mb_count_holders(const mb_planner *planner, uint32_t turn) {
    return planner->holder_starts[turn + 1] - planner->holder_starts[turn];
}

MB_INLINE const uint32_t *mb_holders_of(const mb_planner *planner, uint32_t turn) {
    return planner->holders + planner->holder_starts[turn];
}

MB_INLINE bool mb_is_holder(const mb_planner *planner, uint32_t turn, uint32_t member) {
    const uint32_t *holders = mb_holders_of(planner, turn);
    uint32_t count = mb_count_holders(planner, turn);
    for (; count > 1; count -= count / 2) {
        holders += holders[count / 2] <= member ? count / 2 : 0;
    }
    return count && *holders == member;
}

/* A share of the keys has this many bits after the point. */
#define MB_SHARE_BITS 28

MB_INLINE uint64_t mb_share_of(const mb_planner *planner, uint32_t keys, uint32_t member) {
    return mb_multiply_divide((uint64_t)keys << MB_SHARE_BITS, planner->weights[member],
                              planner->total_weight);
}

/* A share that is one last bit short of a whole number counts as that number, so that weights such
 * as 0.1 and 0.3, which doubles only approximate, divide as they are written. */
MB_INLINE uint32_t mb_share_rounded_down(uint64_t share) {
    return (uint32_t)((share + 1) >> MB_SHARE_BITS);
}

MB_INLINE uint32_t mb_share_rounded_up(uint64_t share) {
    return (uint32_t)((share + (UINT64_C(1) << MB_SHARE_BITS) - 1) >> MB_SHARE_BITS);
}

/* The rules. Each fills in the planner's `owners`, or sets its `status`. */
void mb_plan_by_count(mb_planner *planner);
void mb_plan_by_size(mb_planner *planner);
void mb_plan_replicas(mb_planner *planner);
void mb_plan_by_label(mb_planner *planner);
void mb_plan_by_size_with_replicas(mb_planner *planner);

/* Mends a plan made by count or with replicas, in which a key may have lost all of its holders. */
void mb_keep_holders(mb_planner *planner);

#endif

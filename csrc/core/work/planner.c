/* The tools that the rules of mb_distribute share. */
#include "core/work/planner.h"

#include <math.h>

#include "core/util/sort_with_ties.h"

/* Keys take turns by a hash that has nothing to do with their positions. In order of position, the
 * last keys would all lie together, and each would walk past the same full members. */
#define TURN_SEED UINT64_C(0x7475726E)

void *mb_planner_array(mb_planner *planner, size_t count, size_t item_size) {
    if (!mb_planner_works(planner, count)) {
        return NULL;
    }
    void *block = mb_allocate_zeroed(count, item_size);
    planner->status =
        block ? mb_list_append(&planner->blocks, &block, 1, sizeof block) : MB_NO_MEMORY;
    if (planner->status != MB_OK) {
        mb_free(block);
        return NULL;
    }
    return block;
}

mb_status mb_planner_end(mb_planner *planner) {
    for (size_t i = 0; i < planner->blocks.count; i++) {
        mb_free(((void **)planner->blocks.items)[i]);
    }
    mb_free(planner->blocks.items);
    return planner->status;
}

uint32_t *mb_planner_sort(mb_planner *planner, uint32_t count,
                          uint64_t (*key_of)(const void *context, uint32_t item),
                          const void *context) {
    uint32_t *items = mb_planner_array(planner, count, sizeof *items);
    if (!items) {
        return NULL;
    }
    mb_ranked *entries = mb_allocate(count, sizeof *entries);
    if (!entries) {
        planner->status = MB_NO_MEMORY;
        return NULL;
    }
    for (uint32_t item = 0; item < count && mb_planner_works(planner, 10); item++) {
        entries[item] = (mb_ranked){key_of(context, item), item};
    }
    if (planner->status == MB_OK) {
        planner->status = mb_sort(&entries, count, planner->pace);
    }
    for (uint32_t i = 0; i < count && mb_planner_works(planner, 2); i++) {
        items[i] = entries[i].item;
    }
    mb_free(entries);
    return planner->status == MB_OK ? items : NULL;
}

uint64_t mb_greatest_first(const void *values, uint32_t item) {
    return ~((const uint64_t *)values)[item];
}

uint64_t mb_make_whole(mb_planner *planner, const double *numbers, uint32_t count,
                       uint64_t *whole) {
    double greatest = 0;
    for (uint32_t i = 0; i < count && mb_planner_works(planner, 2); i++) {
        greatest = MB_MAX(greatest, numbers[i]);
    }
    int exponent;
    (void)frexp(greatest, &exponent);
    const int shift = 60 - (64 - (int)mb_leading_zeros(count | 1)) - exponent;
    uint64_t sum = 0;
    for (uint32_t i = 0; i < count && mb_planner_works(planner, 10); i++) {
        const double scaled = ldexp(numbers[i], shift);
        whole[i] = (uint64_t)scaled;
        whole[i] += (double)whole[i] < scaled || (whole[i] == 0 && numbers[i] > 0);
        sum += whole[i];
    }
    return sum;
}

mb_sizes mb_sort_by_size(mb_planner *planner) {
    const uint32_t keys = planner->keys;
    uint64_t *by_turn = mb_planner_array(planner, keys, sizeof *by_turn);
    mb_sizes sorted = {.sizes = mb_planner_array(planner, keys, sizeof *sorted.sizes)};
    sorted.total = mb_make_whole(planner, planner->work->sizes, keys, sorted.sizes);
    for (uint32_t turn = 0; turn < keys && mb_planner_works(planner, 10); turn++) {
        by_turn[turn] = sorted.sizes[planner->rows[turn]];
        sorted.items += by_turn[turn] > 0;
    }
    sorted.turns = mb_planner_sort(planner, keys, mb_greatest_first, by_turn);
    for (uint32_t i = 0; i < keys && mb_planner_works(planner, 10); i++) {
        sorted.sizes[i] = by_turn[sorted.turns[i]];
    }
    return sorted;
}

typedef struct {
    const mb_bytes *keys;
    const uint32_t *ids, *by_id; /* for an earlier plan: the members, which order equal keys */
} key_list;

static bool key_before(const void *context, uint32_t a, uint32_t b) {
    const key_list *list = context;
    const int order = mb_bytes_compare(list->keys[a], list->keys[b]);
    return order || !list->ids ? order < 0 : list->by_id[list->ids[a]] < list->by_id[list->ids[b]];
}

mb_ranked *mb_sort_keys(mb_planner *planner, const mb_bytes *keys, const uint32_t *ids,
                        uint32_t count) {
    const key_list list = {keys, ids, planner->by_id};
    mb_ranked *entries = planner->status == MB_OK ? mb_allocate(count, sizeof *entries) : NULL;
    if (!entries) {
        planner->status = planner->status == MB_OK ? MB_NO_MEMORY : planner->status;
        return NULL;
    }
    for (uint32_t row = 0; row < count && mb_planner_works(planner, 20 + keys[row].size / 8);
         row++) {
        entries[row] = (mb_ranked){mb_xxh3(keys[row], TURN_SEED), row};
    }
    if (planner->status == MB_OK) {
        planner->status =
            mb_sort_with_ties(&entries, count, (mb_ties){key_before, &list}, planner->pace);
    }
    return entries;
}

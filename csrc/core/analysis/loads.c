#include "core/analysis/loads.h"

#include "core/analysis/holders.h"

enum { STEPS_FOR_A_COPY = 20 };

static bool hash_keys_alike(const mb_options *a, const mb_options *b) {
    const mb_layout *first = a->layout;
    const mb_layout *second = b->layout;
    return first->hash_keys == second->hash_keys && first->reduce_keys == second->reduce_keys &&
           first->hashed_part == second->hashed_part && first->spelling == second->spelling &&
           a->seed == b->seed && a->tagged == b->tagged && memcmp(a->tag, b->tag, 2) == 0;
}

bool mb_share_positions(const mb_ring *a, const mb_ring *b) {
    return a->scheme->has_arcs && b->scheme->has_arcs && hash_keys_alike(&a->options, &b->options);
}

bool mb_share_slots(const mb_ring *a, const mb_ring *b) {
    return a->scheme->has_slot_table && b->scheme->has_slot_table && a->slots && b->slots &&
           MB_MAX(a->slots, b->slots) % MB_MIN(a->slots, b->slots) == 0 &&
           hash_keys_alike(&a->options, &b->options);
}

static mb_walk *walk_of(mb_side *side) { return side->copies > 1 ? &side->walk : NULL; }

static mb_status open_side(mb_side *side, const mb_ring *ring, const mb_ring *other,
                           size_t replicas, mb_pace *pace) {
    const mb_roster *roster = &ring->roster;
    if (ring->owners == 0) {
        return MB_NO_OWNER;
    }
    side->ring = ring;
    side->copies = MB_MIN(replicas, ring->owners);
    mb_status status = walk_of(side) ? mb_walk_open(&side->walk, ring) : MB_OK;
    if (status == MB_OK && walk_of(side) && ring->zoned) {
        status = mb_prepare_zones(ring, pace);
    }
    if (status != MB_OK) {
        return status;
    }
    const mb_alphabet *alphabet = mb_ring_alphabet(ring);
    side->holders = mb_allocate(side->copies, MB_BLOCK * sizeof *side->holders);
    side->other_ids = mb_allocate(roster->ids, sizeof *side->other_ids);
    side->holds = mb_allocate_zeroed(roster->ids, sizeof *side->holds);
    side->loads = mb_allocate_zeroed(roster->count, sizeof *side->loads);
    if (!alphabet || !side->holders || !side->other_ids || !side->holds || !side->loads) {
        return MB_NO_MEMORY;
    }
    side->ranks = alphabet->ranks;
    for (uint32_t rank = 0; other && rank < roster->count; rank++) {
        uint32_t id = alphabet->ids[rank];
        side->other_ids[id] = mb_roster_find(&other->roster, mb_roster_name(roster, id));
    }
    return MB_OK;
}

static void close_side(mb_side *side) {
    if (walk_of(side)) {
        mb_walk_close(&side->walk);
    }
    mb_free(side->holders);
    mb_free(side->other_ids);
    mb_free(side->holds);
    mb_free(side->loads);
}

mb_status mb_tally_open(mb_tally *tally, const mb_ring *before, const mb_ring *after,
                        size_t replicas) {
    const bool binary_matters = mb_binary_matters(before, after);
    const uint32_t members = MB_MAX(before->roster.count, after ? after->roster.count : 0);
    tally->hot = (mb_hot_keys){.limit = tally->most_hot_keys, .binary_matters = binary_matters};
    tally->distinct =
        (mb_distinct){.binary_matters = binary_matters,
                      .extra = tally->keeps_moves ? MB_KEEP_LAST_ROW : MB_KEEP_NO_MORE,
                      .pace = tally->pace};
    tally->transfers = (mb_transfers){.members = members, .pace = tally->pace};
    mb_status status = open_side(&tally->before, before, after, replicas, tally->pace);
    return status == MB_OK && after ? open_side(&tally->after, after, before, replicas, tally->pace)
                                    : status;
}

void mb_tally_close(mb_tally *tally) {
    close_side(&tally->before);
    close_side(&tally->after);
    mb_hot_keys_clear(&tally->hot);
    mb_distinct_clear(&tally->distinct);
    mb_free(tally->transfers.list.items);
    mb_free(tally->moves.firsts.items);
    mb_free(tally->moves.lasts.items);
    mb_free(tally->moves.sources.items);
    mb_free(tally->moves.targets.items);
}

/* Keys that move together: a row, a slot, or the range of positions from `first` to `last`. */
typedef struct {
    uint64_t first, last;
    bool is_range;
    double amount;
    size_t index; /* in the block whose holders each side has */
} piece;

static bool extend_last_range(mb_moves *moves, const piece *moving, int32_t source,
                              int32_t target) {
    if (moves->lasts.count == 0) {
        return false;
    }
    const size_t at = moves->lasts.count - 1;
    uint64_t *last = (uint64_t *)moves->lasts.items + at;
    if (*last + 1 != moving->first || ((int32_t *)moves->sources.items)[at] != source ||
        ((int32_t *)moves->targets.items)[at] != target) {
        return false;
    }
    *last = moving->last;
    return true;
}

static mb_status note_move(mb_tally *tally, const piece *moving, uint32_t old, uint32_t fresh) {
    const int32_t source = tally->before.ranks[old];
    const int32_t target = tally->after.ranks[fresh];
    mb_moves *moves = &tally->moves;
    if (tally->keeps_moves && !extend_last_range(moves, moving, source, target) &&
        (mb_list_append(&moves->firsts, &moving->first, 1, sizeof moving->first) != MB_OK ||
         mb_list_append(&moves->lasts, &moving->last, moving->is_range, sizeof moving->last) !=
             MB_OK ||
         mb_list_append(&moves->sources, &source, 1, sizeof source) != MB_OK ||
         mb_list_append(&moves->targets, &target, 1, sizeof target) != MB_OK)) {
        return MB_NO_MEMORY;
    }
    return mb_transfers_add(&tally->transfers, (uint32_t)source, (uint32_t)target, moving->amount);
}

static void mark_holders(mb_side *side, const uint32_t *holders, bool holds) {
    for (size_t i = 0; i < side->copies; i++) {
        side->holds[holders[i]] = holds;
    }
}

static bool holds_in_both(const mb_side *side, uint32_t id, const mb_side *other) {
    return side->other_ids[id] != MB_NOBODY && other->holds[side->other_ids[id]];
}

/* Each new holder takes over from the next old one that lets go. If none does, because there are
 * more copies than before, it copies from the old owner. */
static mb_status pair_holders(mb_tally *tally, const piece *held) {
    mb_side *before = &tally->before;
    mb_side *after = &tally->after;
    const uint32_t *old = before->holders + held->index * before->copies;
    const uint32_t *fresh = after->holders + held->index * after->copies;
    mb_status status = MB_OK;
    mark_holders(before, old, true);
    mark_holders(after, fresh, true);
    for (size_t i = 0, giver = 0; i < after->copies && status == MB_OK; i++) {
        if (holds_in_both(after, fresh[i], before)) {
            continue;
        }
        while (giver < before->copies && holds_in_both(before, old[giver], after)) {
            giver++;
        }
        status = note_move(tally, held, giver < before->copies ? old[giver++] : old[0], fresh[i]);
    }
    mark_holders(before, old, false);
    mark_holders(after, fresh, false);
    return status;
}

MB_INLINE bool plainly_stays(const mb_tally *tally, size_t index) {
    const mb_side *before = &tally->before;
    const mb_side *after = &tally->after;
    return after->copies == 1 &&
           after->other_ids[after->holders[index]] == before->holders[index * before->copies];
}

/* This does nothing for a side that has no ring, since its `copies` is 0. */
MB_INLINE void add_loads(mb_side *side, const double *amounts, size_t count) {
    for (size_t copy = 0, copies = side->copies; copy < copies; copy++) {
        for (size_t i = 0; i < count; i++) {
            side->loads[side->ranks[side->holders[i * copies + copy]]] += amounts[i];
        }
    }
}

static mb_status place_traffic(mb_side *side, const mb_traffic *traffic) {
    mb_status status =
        mb_place_copies(side->ring, walk_of(side), traffic->block, side->copies, side->holders);
    if (status == MB_OK) {
        add_loads(side, traffic->sizes, traffic->block->count);
    }
    return status;
}

/* In a native layout a key's position is its XXH3, so one hash serves for both jobs. `balance` then
 * takes 8 ns a key, where it would take 10. */
static mb_status place_and_find_hottest(mb_tally *tally, const mb_traffic *traffic) {
    mb_side *side = &tally->before;
    const mb_ring *ring = side->ring;
    const mb_key_block *block = traffic->block;
    uint64_t hashes[MB_BLOCK];
    mb_status status = MB_OK;
    mb_xxh3_block(block->keys, block->count, ring->options.seed, hashes);
    if (ring->position_is_xxh3 && ring->scheme->owners && side->copies == 1) {
        ring->scheme->owners(ring, hashes, block->count, side->holders);
        add_loads(side, traffic->sizes, block->count);
    } else {
        status = place_traffic(side, traffic);
    }
    return status == MB_OK
               ? mb_hot_keys_add(&tally->hot, traffic, hashes, side->holders, side->copies)
               : status;
}

static uint64_t steps_to_place(const mb_side *side) {
    if (!side->ring) {
        return 0;
    }
    return STEPS_FOR_A_COPY + (side->copies > 1 ? mb_steps_to_walk(side->ring, side->copies)
                                                : mb_steps_to_find_owner(side->ring));
}

static mb_status count_traffic(void *context, const mb_traffic *traffic) {
    mb_tally *tally = context;
    const mb_key_block *block = traffic->block;
    mb_side *before = &tally->before;
    mb_status status = tally->most_hot_keys ? place_and_find_hottest(tally, traffic)
                                            : place_traffic(before, traffic);
    if (status == MB_OK && tally->after.ring) {
        status = place_traffic(&tally->after, traffic);
        for (size_t i = 0; i < block->count && status == MB_OK; i++) {
            if (!block->nulls[i] && !plainly_stays(tally, i)) {
                const piece row = {traffic->rows[i], .amount = traffic->sizes[i], .index = i};
                status = pair_holders(tally, &row);
            }
        }
    }
    const uint64_t steps = block->count * (steps_to_place(before) + steps_to_place(&tally->after));
    return status == MB_OK ? mb_count_steps(tally->pace, steps) : status;
}

mb_status mb_tally_traffic(mb_tally *tally, const mb_traffic *traffic) {
    return tally->counts_keys_once ? mb_distinct_add(&tally->distinct, traffic)
                                   : count_traffic(tally, traffic);
}

/* Both sides have the piece's holders at index 0. */
MB_INLINE mb_status count_piece(mb_tally *tally, const piece *held) {
    mb_side *before = &tally->before;
    add_loads(before, &held->amount, 1);
    add_loads(&tally->after, &held->amount, 1);
    if (!mb_keep_going(tally->pace, STEPS_FOR_A_COPY * (before->copies + tally->after.copies))) {
        return MB_INTERRUPTED;
    }
    return !tally->after.ring || plainly_stays(tally, 0) ? MB_OK : pair_holders(tally, held);
}

/* Finds the holders of the range's first position, and cuts the range where they may change. */
MB_INLINE mb_status place_range(mb_side *side, piece *range) {
    const mb_ring *ring = side->ring;
    if (!ring) {
        return MB_OK;
    }
    const mb_layout *layout = ring->options.layout;
    const uint64_t start = (layout->narrow ? range->first << 32 : range->first) + layout->after;
    const mb_ranked vnode = mb_table_vnode(&ring->table, mb_table_find(&ring->table, start));
    const uint64_t last = mb_layout_number(layout, vnode.key) - layout->after;
    /* If the search wrapped round to the ring's first vnode, that owns all that is left. */
    range->last = last < range->first ? range->last : MB_MIN(range->last, last);
    side->holders[0] = vnode.item;
    return side->copies > 1
               ? mb_holders_at(&side->walk, MB_TEXT(""), start, true, side->copies, side->holders)
               : MB_OK;
}

/* An anticlockwise layout stores each position as `end` minus the number that users see. */
static void mirror_ranges(mb_moves *moves, uint64_t end) {
    uint64_t *firsts = moves->firsts.items;
    uint64_t *lasts = moves->lasts.items;
    int32_t *members[] = {moves->sources.items, moves->targets.items};
    for (size_t i = 0, count = moves->firsts.count; i < count; i++) {
        const size_t opposite = count - 1 - i;
        const uint64_t first = firsts[i];
        firsts[i] = end - lasts[opposite];
        lasts[opposite] = end - first;
        for (size_t side = 0; side < 2 && i < opposite; side++) {
            const int32_t member = members[side][i];
            members[side][i] = members[side][opposite];
            members[side][opposite] = member;
        }
    }
}

static mb_status tally_positions(mb_tally *tally) {
    const mb_layout *layout = tally->before.ring->options.layout;
    const uint64_t end = mb_layout_number(layout, UINT64_MAX);
    const double unit = 1 / ((double)end + 1);
    piece range = {.last = UINT64_MAX, .is_range = true}; /* so that the first starts at 0 */
    mb_status status;
    do {
        range.first = range.last + 1;
        range.last = end;
        status = place_range(&tally->before, &range);
        status = status == MB_OK ? place_range(&tally->after, &range) : status;
        range.amount = ((double)(range.last - range.first) + 1) * unit;
        status = status == MB_OK ? count_piece(tally, &range) : status;
    } while (status == MB_OK && range.last != end);
    if (status == MB_OK && layout->anticlockwise) {
        mirror_ranges(&tally->moves, end);
    }
    return status;
}

static mb_status prepare_slots(const mb_side *side, mb_slot_holders *holders, mb_pace *pace) {
    const mb_ring *ring = side->ring;
    return ring ? mb_slot_holders_prepare(holders, ring, true, side->copies, ring->slots, pace)
                : MB_OK;
}

/* `slot` is of the finer table. */
MB_INLINE mb_status place_slot(mb_side *side, const mb_slot_holders *holders, uint32_t slot,
                               mb_pace *pace) {
    const mb_ring *ring = side->ring;
    if (!ring) {
        return MB_OK;
    }
    MB_ASSUME(ring->slots > 0);
    slot = slot < ring->slots ? slot : slot % ring->slots;
    if (side->copies > 1) {
        return mb_holders_of_slot(holders, &side->walk, slot, side->holders, pace);
    }
    side->holders[0] = mb_slot_owner(ring, slot);
    return MB_OK;
}

mb_status mb_tally_slots(mb_tally *tally, const double *loads) {
    mb_side *before = &tally->before;
    mb_side *after = &tally->after;
    const mb_ring *finer =
        after->ring && after->ring->slots > before->ring->slots ? after->ring : before->ring;
    mb_slot_holders old = {0};
    mb_slot_holders fresh = {0};
    mb_status status = prepare_slots(before, &old, tally->pace);
    status = status == MB_OK ? prepare_slots(after, &fresh, tally->pace) : status;
    for (uint32_t slot = 0; slot < finer->slots && status == MB_OK; slot++) {
        const piece held = {.first = slot,
                            .amount = loads ? loads[slot] : mb_slot_share(finer, slot)};
        status = place_slot(before, &old, slot, tally->pace);
        status = status == MB_OK ? place_slot(after, &fresh, slot, tally->pace) : status;
        status = status == MB_OK ? count_piece(tally, &held) : status;
    }
    mb_free(old.known);
    mb_free(fresh.known);
    return status;
}

mb_status mb_tally_exactly(mb_tally *tally) {
    const mb_ring *before = tally->before.ring;
    const mb_ring *after = tally->after.ring ? tally->after.ring : before;
    return mb_share_positions(before, after) ? tally_positions(tally)
           : mb_share_slots(before, after)   ? mb_tally_slots(tally, NULL)
                                             : MB_NO_ORDER;
}

mb_status mb_tally_finish(mb_tally *tally) {
    mb_status status = MB_OK;
    if (tally->counts_keys_once) {
        status = mb_distinct_replay(&tally->distinct, count_traffic, tally);
    }
    mb_hot_keys_rank(&tally->hot);
    return status == MB_OK ? mb_transfers_merge(&tally->transfers) : status;
}

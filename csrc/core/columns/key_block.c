/* Spells a block of keys for a ring's layout, and finds their owners, replicas or slots. */
#include "core/columns/key_block.h"

#include "core/ring/replicas.h"
#include "core/ring/slots.h"

/* What the caller wants to know about each key. */
typedef struct {
    const mb_ring *ring;
    mb_walk *walk;
    size_t copies;
    bool slots; /* in place of owners */
} question;

static mb_status answer_spelt(question asked, const mb_bytes *keys, size_t count, uint32_t *ids) {
    mb_walk *walk = asked.walk;
    if (asked.slots) {
        mb_ring_slots(asked.ring, keys, count, ids);
        return MB_OK;
    }
    if (asked.copies == 1) {
        mb_ring_owners(asked.ring, keys, count, ids);
        return walk ? mb_walk_divert(walk, keys, count, ids) : MB_OK;
    }
    for (size_t i = 0; i < count && walk->status == MB_OK; i++) {
        mb_walk_start(walk, keys[i]);
        mb_walk_replicas(walk, asked.copies, ids + i * asked.copies);
    }
    return walk->status;
}

/* Spells from `*row` on, and stops early once the scratch holds `most_bytes`. */
static mb_status spell_some(const mb_layout *layout, const mb_key_block *block, size_t *row,
                            size_t most_bytes, mb_scratch *scratch, mb_bytes *keys) {
    mb_status status = MB_OK;
    size_t i = *row;
    for (; i < block->count && status == MB_OK && scratch->taken < most_bytes; i++) {
        keys[i] = block->keys[i];
        if (block->binary[i] || layout->spelling == MB_AS_STR_LOW_BYTES) {
            status = mb_layout_spell(layout, &keys[i], block->binary[i], scratch);
        }
    }
    *row = i;
    return status;
}

mb_status mb_spell_block(const mb_layout *layout, const mb_key_block *block, mb_scratch *scratch,
                         mb_bytes *keys) {
    return spell_some(layout, block, &(size_t){0}, SIZE_MAX, scratch, keys);
}

/* Long keys go a few at a time, since the spelling of bytes can be four times their size. */
static MB_NOINLINE mb_status spell_and_answer(question asked, const mb_key_block *block,
                                              uint32_t *ids) {
    mb_bytes keys[MB_BLOCK];
    mb_scratch scratch;
    mb_scratch_init(&scratch);
    mb_status status = MB_OK;
    for (size_t start = 0, end = 0; start < block->count && status == MB_OK; start = end) {
        status = spell_some(asked.ring->options.layout, block, &end, (size_t)4 * MB_SCRATCH_BUDGET,
                            &scratch, keys);
        if (status == MB_OK) {
            status = answer_spelt(asked, keys + start, end - start, ids + start * asked.copies);
        }
        mb_scratch_clear(&scratch);
    }
    return status;
}

MB_INLINE mb_status answer(question asked, const mb_key_block *block, uint32_t *ids) {
    return asked.ring->options.layout->spelling == MB_AS_GIVEN
               ? answer_spelt(asked, block->keys, block->count, ids)
               : spell_and_answer(asked, block, ids);
}

size_t mb_next_refused(const mb_ring *ring, const mb_key_block *block, size_t start) {
    for (size_t i = start; ring->options.layout->takes_key && i < block->count; i++) {
        if (!block->nulls[i] && !mb_ring_takes_key(ring, block->keys[i])) {
            return i;
        }
    }
    return block->count;
}

mb_status mb_block_slots(const mb_ring *ring, const mb_key_block *block, uint32_t *slots) {
    return answer((question){.ring = ring, .copies = 1, .slots = true}, block, slots);
}

mb_status mb_place_copies(const mb_ring *ring, mb_walk *walk, const mb_key_block *block,
                          size_t copies, uint32_t *ids) {
    return answer((question){.ring = ring, .walk = walk, .copies = copies}, block, ids);
}

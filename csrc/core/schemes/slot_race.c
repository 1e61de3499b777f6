/* Finds who comes first to a SlotRing's slot.
 *
 * Vector code gives each member a 32-bit score, which stands for a time that it cannot arrive
 * before. Where scores are too close to call, exact arrivals decide. So floating point decides how
 * much work is done, but never an answer. */
#include "core/schemes/slot_race.h"

#include "core/ring/walk.h"
#include "core/schemes/nearest.h"
#include "core/util/cpu.h"
#include "core/util/sort_with_ties.h"

enum { NEARBY_MEMBERS = 1024 };

static mb_runner runner_of(const mb_seat *seat, uint64_t seed, unsigned bits) {
    const uint64_t base = mb_xxh3(seat->member->spec.key, 0);
    mb_runner runner = {.fine = mb_xxh3_pair(base, 0, seed) >> bits,
                        .reciprocal = UINT64_MAX / seat->vnodes};
    for (size_t round = 0; round < MB_ROUNDS; round++) {
        runner.offsets[round] = (uint32_t)mb_xxh3_pair(base, round + 1, seed);
    }
    return runner;
}

/* Puts members that share a placement key in line. The tie rule prefers the heavier, which is also
 * the one that arrives first. */
static mb_status form_lines(const mb_ring *ring, mb_race *race, mb_pace *pace) {
    mb_ranked *sorted = mb_allocate(ring->owners, sizeof *sorted);
    if (!sorted) {
        return MB_NO_MEMORY;
    }
    size_t count = 0;
    for (uint32_t id = 0; id < ring->roster.ids; id++) {
        const mb_seat *seat = &ring->roster.seats[id];
        if (seat->vnodes) {
            sorted[count++] = (mb_ranked){mb_xxh3(seat->member->spec.key, 0), id};
        }
    }
    const mb_status status = mb_sort_with_ties(&sorted, count, mb_ring_ties(ring), pace);
    for (size_t i = 1; status == MB_OK && i < count; i++) {
        if (sorted[i].key == sorted[i - 1].key) {
            race->next_in_line[sorted[i - 1].item] = sorted[i].item;
            race->leader_of[sorted[i].item] = race->leader_of[sorted[i - 1].item];
        }
    }
    mb_free(sorted);
    return status;
}

static mb_race *allocate_race(const mb_ring *ring) {
    const uint32_t count = (uint32_t)mb_padded(ring->roster.ids);
    const size_t each = sizeof(mb_runner) + (MB_ROUNDS + 5) * sizeof(uint32_t);
    const size_t header = (sizeof(mb_race) + each - 1) / each;
    mb_race *race = mb_allocate_zeroed(header + count, each);
    if (!race) {
        return NULL;
    }
    const uint32_t bits = mb_trailing_zeros(ring->slots);
    *race = (mb_race){.course = {bits, ring->slots - 1, (bits + 1) / 2},
                      .even = mb_is_even(ring),
                      .count = count,
                      .size = (header + count) * each,
                      .runners = (mb_runner *)(race + 1)};
    uint32_t *words = (uint32_t *)(race->runners + count);
    for (size_t round = 0; round < MB_ROUNDS; round++, words += count) {
        race->offsets[round] = words;
    }
    race->fine = words;
    race->leader_of = race->fine + count;
    race->next_in_line = race->leader_of + count;
    race->leaders = race->next_in_line + count;
    race->inverse_units = (float *)(race->leaders + count);
    return race;
}

mb_status mb_race_make(mb_ring *ring, mb_pace *pace) {
    mb_race *race = ring->state = allocate_race(ring);
    if (!race) {
        return MB_NO_MEMORY;
    }
    mb_write_inverse_units(ring, race->inverse_units);
    bool may_share = false;
    for (uint32_t id = 0; id < ring->roster.ids; id++) {
        const mb_seat *seat = &ring->roster.seats[id];
        if (seat->vnodes) {
            race->runners[id] = runner_of(seat, ring->options.seed, race->course.bits);
            for (size_t round = 0; round < MB_ROUNDS; round++) {
                race->offsets[round][id] = race->runners[id].offsets[round];
            }
            race->fine[id] = (uint32_t)(race->runners[id].fine >> 32);
            race->leader_of[id] = id;
            race->next_in_line[id] = MB_NOBODY;
            may_share |= seat->member->spec.key_kind != MB_KEY_NONE;
        }
    }
    const mb_status status = may_share ? form_lines(ring, race, pace) : MB_OK;
    for (uint32_t id = 0; id < ring->roster.ids; id++) {
        if (mb_is_leader(race, id)) {
            race->leaders[race->leader_count++] = id;
            race->leader_units += ring->roster.seats[id].vnodes;
        }
    }
    return status;
}

MB_INLINE void unrank(mb_course course, const mb_runner *runner, uint32_t first, size_t count,
                      uint32_t *slots) {
    const mb_runner own = *runner;
    for (size_t round = 0; round < MB_ROUNDS; round++) {
        for (uint32_t i = 0; i < (uint32_t)count; i++) {
            slots[i] =
                mb_unmix(course, round ? slots[i] : first + i, own.offsets[MB_ROUNDS - 1 - round]);
        }
    }
}

#if MB_HAS_AVX2
MB_AVX2 static void unrank_avx2(mb_course course, const mb_runner *runner, uint32_t first,
                                size_t count, uint32_t *slots) {
    unrank(course, runner, first, count, slots);
}
#endif

void mb_slots_at_ranks(mb_course course, const mb_runner *runner, uint32_t first, size_t count,
                       uint32_t *slots) {
    MB_DISPATCH(unrank, course, runner, first, count, slots);
}

bool mb_comes_first(const mb_ring *ring, uint32_t slot, uint32_t a, uint32_t b) {
    const mb_race *race = ring->state;
    /* By arrival, then by lateness alone, and then by the tie rule, which is enough in one line. */
    for (int even = race->even; even < 2 && race->leader_of[a] != race->leader_of[b]; even++) {
        const uint64_t first = mb_arrival_at(race, a, slot, even);
        const uint64_t second = mb_arrival_at(race, b, slot, even);
        if (first != second) {
            return first < second;
        }
    }
    return mb_layout_prefers(ring->options.layout, &ring->roster.seats[a], &ring->roster.seats[b]);
}

MB_INLINE uint32_t bits_of(float number) {
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

MB_INLINE float fraction_of(mb_course course, uint32_t rank) {
    return (float)(int32_t)rank * (1 / (float)(course.mask + 1));
}

/* With x the rank over the slots, a member arrives at -ln(1 - x) / units, which is at least
 * (x + x^2/2 + x^3/3) / units. The bits of a positive float rise with it. */
MB_INLINE uint32_t earliest_score(mb_course course, uint32_t rank, float inverse_units) {
    const float x = fraction_of(course, rank);
    return bits_of((x + x * x * (0.5F + x * (1.0F / 3))) * inverse_units);
}

/* A score that the member surely arrives before. The rest of the series is below x^4 / 4(1 - x),
 * and the two constants cover the errors of floats and of mb_negative_log2. At the last rank it is
 * infinite. */
MB_INLINE uint32_t latest_score(mb_course course, uint32_t rank, float inverse_units) {
    const float x = fraction_of(course, rank + 1);
    const float series = x + x * x * (0.5F + x * (1.0F / 3 + x / (4 - 4 * x)));
    return bits_of((series + 0x1p-17F) * 1.0002F * inverse_units);
}

/* A weighted distance a little over the score's time. Its exact scale is 2^57 / ln 2. */
MB_INLINE uint64_t distance_of(uint32_t score) {
    float time;
    memcpy(&time, &score, sizeof time);
    return (uint64_t)(time * (0x1p57F * 1.4427F));
}

/* The top half of each member's lateness. */
MB_INLINE void rank_all(const mb_race *race, uint32_t slot, uint32_t *restrict rough) {
    const mb_race own = *race;
    for (size_t id = 0; id < mb_padded(own.count); id++) {
        const uint32_t offsets[MB_ROUNDS] = {own.offsets[0][id], own.offsets[1][id],
                                             own.offsets[2][id], own.offsets[3][id]};
        rough[id] = mb_rank_of(own.course, offsets, slot) << (32 - own.course.bits) | own.fine[id];
    }
}

MB_INLINE bool arrives_before(const mb_ring *ring, uint32_t slot, mb_ranked a, mb_ranked b) {
    return a.key != b.key ? a.key < b.key : mb_comes_first(ring, slot, a.item, b.item);
}

/* As mb_first_to_slot, from exact arrivals. It leaves each line at the first who comes too late. */
static MB_NOINLINE bool first_exactly(const mb_ring *ring, uint32_t slot, const uint32_t *groups,
                                      size_t wanted, uint32_t *ids) {
    const mb_race *race = ring->state;
    mb_ranked kept[MB_MOST_QUICK];
    size_t count = 0;
    for (size_t line = 0; line < race->leader_count; line++) {
        for (uint32_t id = race->leaders[line]; id != MB_NOBODY; id = race->next_in_line[id]) {
            const mb_ranked own = {mb_arrival_at(race, id, slot, race->even), id};
            if (count && count == wanted && !arrives_before(ring, slot, own, kept[count - 1])) {
                break;
            }
            /* It displaces the member of its own group, if one is kept, or else the last. */
            size_t place = groups ? 0 : count;
            while (place < count && groups[kept[place].item] != groups[id]) {
                place++;
            }
            if (place == count) {
                count += count < wanted;
                place = count - 1;
            } else if (!arrives_before(ring, slot, own, kept[place])) {
                continue;
            }
            for (; place && arrives_before(ring, slot, own, kept[place - 1]); place--) {
                kept[place] = kept[place - 1];
            }
            kept[place] = own;
        }
    }
    for (size_t i = 0; i < count; i++) {
        ids[i] = kept[i].item;
    }
    return count == wanted;
}

/* As mb_rank_of, a round at a time. The CPU overlaps more slots in a short loop than in a long one.
 */
MB_INLINE void rank_block(mb_course course, const mb_runner *runner, const uint32_t *restrict slots,
                          size_t count, uint32_t *restrict ranks) {
    for (size_t round = 0; round < MB_ROUNDS; round++) {
        const uint32_t *before = round ? ranks : slots;
        for (size_t i = 0; i < count; i++) {
            ranks[i] = mb_mix(course, before[i], runner->offsets[round]);
        }
    }
}

/* The two best scores in each of a block of slots, and the rank behind the best. */
typedef struct {
    uint32_t least[MB_BLOCK], second[MB_BLOCK], ranks[MB_BLOCK];
} standings;

/* In an even race, a rank is its own score. */
MB_INLINE void score_leaders(const mb_race *race, const uint32_t *restrict slots, size_t count,
                             standings *restrict top, uint32_t *restrict ids, bool even) {
    const mb_course course = race->course;
    memset(top, 0xFF, sizeof *top);
    memset(ids, 0, count * sizeof *ids);
    for (size_t line = 0; line < race->leader_count; line++) {
        const uint32_t id = race->leaders[line];
        const mb_runner runner = race->runners[id];
        const float inverse_units = race->inverse_units[id];
        uint32_t ranks[MB_BLOCK];
        rank_block(course, &runner, slots, count, ranks);
        for (size_t i = 0; i < count; i++) {
            const uint32_t rank = ranks[i];
            const uint32_t score = even ? rank : earliest_score(course, rank, inverse_units);
            const uint32_t best = top->least[i];
            const uint32_t worse = MB_MAX(best, score);
            const uint32_t keep = 0 - (uint32_t)(worse == score);
            top->second[i] = MB_MIN(top->second[i], worse);
            top->least[i] = MB_MIN(best, score);
            ids[i] = (ids[i] & keep) | (id & ~keep);
            if (!even) {
                top->ranks[i] = (top->ranks[i] & keep) | (rank & ~keep);
            }
        }
    }
}

/* Takes the best score's member where it surely beats the second best, and else asks exactly. */
MB_INLINE uint64_t run_for_slots(const mb_ring *ring, const uint32_t *restrict slots, size_t count,
                                 uint32_t *restrict ids, bool even) {
    const mb_race *race = ring->state;
    const mb_course course = race->course;
    standings top;
    score_leaders(race, slots, count, &top, ids, even);
    float inverse_units[MB_BLOCK];
    for (size_t i = 0; !even && i < count; i++) {
        inverse_units[i] = race->inverse_units[ids[i]];
    }
    const uint32_t latest_trusted = bits_of(2.0F); /* so that distance_of cannot overflow */
    uint32_t latest = 0;
    uint8_t doubts[MB_BLOCK];
    for (size_t i = 0; i < count; i++) {
        const uint32_t score =
            even ? top.least[i] : latest_score(course, top.ranks[i], inverse_units[i]);
        doubts[i] = score >= MB_MIN(top.second[i], latest_trusted);
        latest = MB_MAX(latest, score & ((uint32_t)doubts[i] - 1));
    }
    uint64_t reach =
        even ? mb_arrival(course, &race->runners[ids[0]], latest, false) : distance_of(latest);
    for (const uint8_t *doubt = doubts;
         (doubt = memchr(doubt, true, count - (size_t)(doubt - doubts))); doubt++) {
        const size_t i = (size_t)(doubt - doubts);
        first_exactly(ring, slots[i], NULL, 1, &ids[i]);
        const uint64_t arrival = mb_arrival_at(race, ids[i], slots[i], false);
        reach = MB_MAX(reach, arrival);
    }
    return reach;
}

MB_INLINE uint64_t winners_of(const mb_ring *ring, const uint32_t *slots, size_t count,
                              uint32_t *ids) {
    return ((const mb_race *)ring->state)->even ? run_for_slots(ring, slots, count, ids, true)
                                                : run_for_slots(ring, slots, count, ids, false);
}

#if MB_HAS_AVX2
MB_AVX2 static void rank_all_avx2(const mb_race *race, uint32_t slot, uint32_t *restrict rough) {
    rank_all(race, slot, rough);
}

MB_AVX2 static uint64_t winners_of_avx2(const mb_ring *ring, const uint32_t *slots, size_t count,
                                        uint32_t *ids) {
    return winners_of(ring, slots, count, ids);
}
#endif

bool mb_first_to_slot(const mb_ring *ring, uint32_t slot, const uint32_t *groups, size_t wanted,
                      uint32_t *ids) {
    const mb_race *race = ring->state;
    if (race->leader_count <= ring->owners / 2) { /* nearly every slot would have a tie */
        return first_exactly(ring, slot, groups, wanted, ids);
    }
    uint32_t nearby[NEARBY_MEMBERS];
    uint32_t *rough = MB_ROOM(nearby, race->count);
    if (!rough) {
        return false;
    }
    MB_DISPATCH(rank_all, race, slot, rough);
    const bool found = mb_pick_nearest(ring, race->inverse_units, rough, groups, wanted, ids);
    mb_free_room(rough, nearby);
    return found || first_exactly(ring, slot, groups, wanted, ids);
}

uint64_t mb_winners_of(const mb_ring *ring, const uint32_t *slots, size_t count, uint32_t *ids) {
    return count ? MB_DISPATCH(winners_of, ring, slots, count, ids) : 0;
}

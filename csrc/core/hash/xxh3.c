/* XXH3 over a block of keys, arranged so that the CPU can predict its branches on length. */
#include "core/hash/xxh3.h"

/* XXH3 has its own code for each of several ranges of length, and lengths in no pattern make the
 * CPU guess wrong at every other key. A mixed block is therefore hashed one range at a time. A loop
 * for one range also lets the compiler keep that range's constants in registers. */
/* clang-format off */
#define EACH_RANGE(X) /* its number, and its least and most bytes */ \
    X(0, 0, 3) X(1, 4, 8) X(2, 9, 16) X(3, 17, 32) X(4, 33, 64) X(5, 65, 96) X(6, 97, SIZE_MAX)
/* clang-format on */
enum { RANGES = 7, COUNT_BITS = 9, SAMPLE = 16, MOST_CHANGES_IN_SAMPLE = 2 };
enum { BYTES_AHEAD = 64 * MB_BLOCK }; /* a block of keys as long as URLs */
_Static_assert(MB_BLOCK <= 256 && RANGES * COUNT_BITS <= 64, "rows and counts are packed");

MB_INLINE size_t range_of(size_t size) {
#define EIGHT(range) range, range, range, range, range, range, range, range
    static const uint8_t by_size[] = {0,        0,        0,        0,        1,        1,
                                      1,        1,        1,        EIGHT(2), EIGHT(3), EIGHT(3),
                                      EIGHT(4), EIGHT(4), EIGHT(4), EIGHT(4), EIGHT(5), EIGHT(5),
                                      EIGHT(5), EIGHT(5), 6};
    return by_size[MB_MIN(size, MB_LENGTH(by_size) - 1)];
}

MB_INLINE bool is_mixed(const mb_bytes *keys, size_t count) {
    size_t changes = 0;
    for (size_t i = 1; count >= (size_t)4 * SAMPLE && i < SAMPLE; i++) {
        changes += range_of(keys[i].size) != range_of(keys[i - 1].size);
    }
    return changes > MOST_CHANGES_IN_SAMPLE;
}

/* Whether some do, as in a column. To fetch the next block's memory early then more than doubles
 * the speed on URLs. Among scattered keys it would only fetch what nobody needs. */
MB_INLINE bool lie_end_to_end(const mb_bytes *keys, size_t count) {
    for (size_t i = 1; count >= (size_t)4 * SAMPLE && i < SAMPLE; i++) {
        if ((uintptr_t)keys[i].data - (uintptr_t)keys[i - 1].data == keys[i - 1].size) {
            return true;
        }
    }
    return false;
}

/* Also starts to fetch the memory that lies `ahead` bytes past the key. */
MB_INLINE uint64_t hash_in_range(mb_bytes key, size_t least, size_t most, uint64_t seed,
                                 size_t ahead) {
    MB_ASSUME(key.size >= least && key.size <= most);
    mb_prefetch_past(key.data, ahead);
    if (least > 32) {
        mb_prefetch_past(key.data, ahead + 64);
    }
    return mb_xxh3(key, seed);
}

MB_INLINE void hash_by_range(const mb_bytes *keys, size_t count, uint64_t seed, size_t ahead,
                             uint64_t *hashes) {
    uint8_t rows[RANGES][MB_BLOCK];
    const uint64_t count_mask = (1U << COUNT_BITS) - 1;
    uint64_t counts = 0; /* in one register, so that no key waits for a store */
    MB_UNROLL
    for (size_t row = 0; row < count; row++) {
        const size_t range = range_of(keys[row].size);
        rows[range][counts >> (COUNT_BITS * range) & count_mask] = (uint8_t)row;
        counts += UINT64_C(1) << (COUNT_BITS * range);
    }
#define HASH_ROWS(range, least, most)                                                              \
    for (size_t i = 0; i < (counts >> (COUNT_BITS * (range)) & count_mask); i++) {                 \
        hashes[rows[range][i]] = hash_in_range(keys[rows[range][i]], least, most, seed, ahead);    \
    }
    EACH_RANGE(HASH_ROWS)
}

/* Hashes from `row` until a key's length leaves the range, and returns that key's row. */
MB_INLINE size_t hash_run(const mb_bytes *keys, size_t row, size_t count, size_t least, size_t most,
                          uint64_t seed, size_t ahead, uint64_t *hashes) {
    for (; row < count && keys[row].size - least <= most - least; row++) {
        hashes[row] = hash_in_range(keys[row], least, most, seed, ahead);
    }
    return row;
}

MB_FLATTEN void mb_xxh3_block(const mb_bytes *keys, size_t count, uint64_t seed, uint64_t *hashes) {
    const size_t ahead = lie_end_to_end(keys, count) ? BYTES_AHEAD : 0;
    if (is_mixed(keys, count)) {
        hash_by_range(keys, count, seed, ahead, hashes);
        return;
    }
    for (size_t row = 0; row < count;) {
#define HASH_RUN(range, least, most)                                                               \
    row = hash_run(keys, row, count, least, most, seed, ahead, hashes);
        EACH_RANGE(HASH_RUN)
    }
}

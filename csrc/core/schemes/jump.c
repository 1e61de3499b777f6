/* Jump consistent hashing. A member's id is its place in the list. */
#include "core/schemes/jump.h"

#include <math.h>

#include "core/ring/ring.h"
#include "core/schemes/schemes.h"
#include "core/util/cpu.h"

#define MULTIPLIER UINT64_C(2862933555777941757)

/* Where a key jumps to from bucket `number - 1`, before rounding down. The order of the two
 * floating-point steps is part of the published function. */
MB_INLINE double next_landing(uint64_t *state, double number) {
    *state = *state * MULTIPLIER + 1;
    return number * (2147483648.0 / (double)(int64_t)((*state >> 33) + 1));
}

MB_INLINE uint32_t jump_with(uint64_t key, uint32_t buckets, bool has_floor_instruction) {
    double bucket = 0;
    for (double landing = next_landing(&key, 1); landing < buckets;
         landing = next_landing(&key, bucket + 1)) {
        bucket = has_floor_instruction ? floor(landing) : (double)(int64_t)landing;
    }
    return (uint32_t)bucket;
}

static uint32_t jump(uint64_t key, uint32_t buckets) { return jump_with(key, buckets, false); }

#if MB_HAS_AVX2
MB_AVX2 static uint32_t jump_avx2(uint64_t key, uint32_t buckets) {
    return jump_with(key, buckets, true);
}
#endif

uint32_t mb_jump_hash(uint64_t key, uint32_t buckets) { return MB_DISPATCH(jump, key, buckets); }

static uint32_t jump_owner(const mb_ring *ring, mb_bytes key, uint64_t position) {
    return mb_jump_hash(position, ring->owners);
}

/* Each pass makes one jump for every key that has not passed the end. The CPU can then work on
 * several divisions at once, and has no branch to guess. */
static void jump_block(const uint64_t *positions, size_t count, uint32_t buckets,
                       uint32_t *owners) {
    uint64_t states[MB_BLOCK];
    int64_t landings[MB_BLOCK];
    uint32_t rows[MB_BLOCK];
    for (size_t row = 0; row < count; row++) {
        states[row] = positions[row];
        landings[row] = 0;
        rows[row] = (uint32_t)row;
    }
    while (count) {
        for (size_t i = 0; i < count; i++) {
            owners[rows[i]] = (uint32_t)landings[i];
            landings[i] = (int64_t)next_landing(&states[i], (double)(landings[i] + 1));
        }
        /* A loop of its own, or each jump would wait to learn where the one before is stored. */
        size_t still_flying = 0;
        for (size_t i = 0; i < count; i++) {
            const int64_t landing = landings[i];
            states[still_flying] = states[i];
            landings[still_flying] = landing;
            rows[still_flying] = rows[i];
            still_flying += landing < buckets;
        }
        count = still_flying;
    }
}

#if MB_HAS_AVX2
#include <immintrin.h>

/* next_landing for four keys. */
MB_AVX2 MB_INLINE __m256d next_landings(__m256i *states, __m256d numbers) {
    const __m256i low = _mm256_set1_epi64x((long long)MULTIPLIER);
    const __m256i high = _mm256_set1_epi64x((long long)(MULTIPLIER >> 32));
    const __m256i cross = _mm256_add_epi64(_mm256_mul_epu32(_mm256_srli_epi64(*states, 32), low),
                                           _mm256_mul_epu32(*states, high));
    *states =
        _mm256_add_epi64(_mm256_add_epi64(_mm256_mul_epu32(*states, low), _mm256_set1_epi64x(1)),
                         _mm256_slli_epi64(cross, 32));
    /* AVX2 cannot convert 64-bit integers, but a small one is the low bits of 2^52 plus itself. */
    const __m256d shifted =
        _mm256_or_pd(_mm256_castsi256_pd(_mm256_srli_epi64(*states, 33)), _mm256_set1_pd(0x1p52));
    const __m256d divisors = _mm256_sub_pd(shifted, _mm256_set1_pd(0x1p52 - 1));
    return _mm256_mul_pd(numbers, _mm256_div_pd(_mm256_set1_pd(2147483648.0), divisors));
}

/* Sixteen keys jump together until all have passed the end. A key that is past it
 * stays past it, since every jump is forward. */
MB_AVX2 static void jump_block_avx2(const uint64_t *positions, size_t count, uint32_t buckets,
                                    uint32_t *owners) {
    enum { VECTORS = 4, TOGETHER = 4 * VECTORS };
    const __m256d one = _mm256_set1_pd(1);
    const __m256d end = _mm256_set1_pd(buckets);
    size_t row = 0;
    for (; row + TOGETHER <= count; row += TOGETHER) {
        __m256i states[VECTORS];
        __m256d landings[VECTORS];
        __m256d last_inside[VECTORS];
        for (size_t i = 0; i < VECTORS; i++) {
            states[i] = _mm256_loadu_si256((const __m256i *)(positions + row) + i);
            landings[i] = last_inside[i] = _mm256_setzero_pd();
        }
        for (__m256d any_inside = _mm256_set1_pd(-1); _mm256_movemask_pd(any_inside);) {
            any_inside = _mm256_setzero_pd();
            MB_UNROLL
            for (size_t i = 0; i < VECTORS; i++) {
                landings[i] =
                    _mm256_floor_pd(next_landings(&states[i], _mm256_add_pd(landings[i], one)));
                const __m256d inside = _mm256_cmp_pd(landings[i], end, _CMP_LT_OQ);
                last_inside[i] = _mm256_blendv_pd(last_inside[i], landings[i], inside);
                any_inside = _mm256_or_pd(any_inside, inside);
            }
        }
        for (size_t i = 0; i < VECTORS; i++) {
            _mm_storeu_si128((__m128i *)(owners + row) + i, _mm256_cvttpd_epi32(last_inside[i]));
        }
    }
    for (; row < count; row++) {
        owners[row] = jump_avx2(positions[row], buckets);
    }
}
#endif

static void jump_owners(const mb_ring *ring, const uint64_t *positions, size_t count,
                        uint32_t *owners) {
    MB_DISPATCH(jump_block, positions, count, ring->owners, owners);
}

static mb_status jump_shares(const mb_ring *ring, double *shares, mb_pace *pace) {
    for (uint32_t id = 0; id < ring->owners; id++) {
        shares[id] = 1.0 / ring->owners;
    }
    return MB_OK;
}

const mb_scheme mb_jump_scheme = {.grows_at_end = true,
                                  .fails_evenly = true,
                                  .owner = jump_owner,
                                  .owners = jump_owners,
                                  .slots = jump_owners,
                                  .shares = jump_shares};

/* XXH3, the hash of the native layout, compiled in from xxHash's own header. */
#ifndef MB_XXH3_H
#define MB_XXH3_H

#include "core/util/base.h"

#define XXH_INLINE_ALL
/* Reads through memcpy, which may alias the words that mb_xxh3_pair stores. */
#define XXH_FORCE_MEMORY_ACCESS 0
#include <xxhash.h>

#if XXH_VERSION_NUMBER < 800
#error "mobius needs xxHash 0.8 or later: XXH3 gave other values before it"
#endif

MB_INLINE uint64_t mb_xxh3(mb_bytes text, uint64_t seed) {
    return XXH3_64bits_withSeed(text.data, text.size, seed);
}

/* H(le64(first) + le64(second), seed). A caller marked MB_FLATTEN keeps it all in registers. */
MB_INLINE uint64_t mb_xxh3_pair(uint64_t first, uint64_t second, uint64_t seed) {
    uint8_t text[16];
    mb_store_le64(text, first);
    mb_store_le64(text + 8, second);
    return XXH3_64bits_withSeed(text, sizeof text, seed);
}

/* Adds as integers, since C forbids even forming a pointer far past the end of a buffer. */
MB_INLINE void mb_prefetch_past(const void *base, size_t offset) {
    MB_PREFETCH((const void *)((uintptr_t)base + offset)); // NOLINT(performance-no-int-to-ptr)
}

/* Hashes up to MB_BLOCK keys. */
void mb_xxh3_block(const mb_bytes *keys, size_t count, uint64_t seed, uint64_t *hashes);

#endif

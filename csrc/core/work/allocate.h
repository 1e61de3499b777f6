/* Places a fixed set of keys under a cap on each member. Each worker computes the plan for itself,
 * so every release must give the same one, down to how the cap is rounded. */
#ifndef MB_ALLOCATE_H
#define MB_ALLOCATE_H

#include "core/ring/walk.h"

/* Takes the keys by position and then by their bytes, whatever their order. `owners[i]` is that of
 * key `rows[i]`. The walk is open. */
MB_CHECKED mb_status mb_allocate_keys(mb_walk *walk, double factor, const mb_bytes *keys,
                                      uint32_t count, uint32_t *rows, uint32_t *owners,
                                      mb_pace *pace);

#endif

/* Lets long work pause now and then, so that the host can run other threads or call the work off.
 *
 * Work is counted in steps of roughly a nanosecond. Wherever a function takes a pace, NULL means
 * that it never pauses. */
#ifndef MB_PACE_H
#define MB_PACE_H

#include "core/util/base.h"

#define MB_STEPS_BETWEEN_PAUSES (UINT64_C(1) << 21)

typedef struct {
    /* Returns whether to go on. If it is NULL the work may not pause, and so is called off. */
    bool (*pause)(const void *context);
    const void *context;
    uint64_t steps; /* since the last pause */
} mb_pace;

/* Counts work. After false, clean up and return MB_INTERRUPTED. */
MB_CHECKED MB_INLINE bool mb_keep_going(mb_pace *pace, uint64_t steps) {
    if (!pace) {
        return true;
    }
    pace->steps += steps;
    if (MB_LIKELY(pace->steps < MB_STEPS_BETWEEN_PAUSES)) {
        return true;
    }
    pace->steps = 0;
    return pace->pause && pace->pause(pace->context);
}

/* The status of work that this pace has stopped. */
MB_INLINE mb_status mb_why_stopped(const mb_pace *pace) {
    return pace && !pace->pause ? MB_TOO_LONG : MB_INTERRUPTED;
}

/* mb_keep_going, as a status. */
MB_CHECKED MB_INLINE mb_status mb_count_steps(mb_pace *pace, uint64_t steps) {
    return mb_keep_going(pace, steps) ? MB_OK : mb_why_stopped(pace);
}

/* For item `index` of a tight loop, whose items take `steps` each. */
MB_CHECKED MB_INLINE bool mb_keep_looping(mb_pace *pace, size_t index, uint64_t steps) {
    return MB_LIKELY(index % 1024 != 1023) || mb_keep_going(pace, 1024 * steps);
}

/* Whether work of this size is sure to be called off, so that starting it would be a waste. */
MB_INLINE bool mb_is_too_long(const mb_pace *pace, uint64_t steps) {
    return pace && !pace->pause && pace->steps + steps >= MB_STEPS_BETWEEN_PAUSES;
}

#endif

/* Keeps the entry with the least key at hand while keys change. The lesser item wins a tie. */
#ifndef MB_TOURNAMENT_H
#define MB_TOURNAMENT_H

#include "core/util/heap.h"

/* The key of an entrant that is not to win. */
#define MB_BENCHED UINT64_MAX

/* Node n is the better of nodes 2n and 2n + 1, and entrant i is node `count + i`. The nodes start
 * as zeros, and the winner is right once every entrant has been entered. */
typedef struct {
    mb_ranked *nodes;
    uint32_t count;
} mb_tournament;

MB_INLINE mb_ranked mb_winner(mb_tournament games) { return games.nodes[1]; }

MB_INLINE void mb_enter(mb_tournament games, uint32_t entrant, mb_ranked score) {
    size_t node = (size_t)games.count + entrant;
    for (; node > 1; node /= 2) {
        games.nodes[node] = score;
        const mb_ranked rival = games.nodes[node ^ 1];
        if (MB_UNLIKELY(rival.key == score.key)) {
            score.item = MB_MIN(rival.item, score.item);
        }
        score.item = (uint32_t)mb_if_below(rival.key, score.key, rival.item, score.item);
        score.key = MB_MIN(rival.key, score.key);
    }
    games.nodes[1] = score;
}

#endif

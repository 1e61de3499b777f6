/* Works out, in one pass, who inherits the keys of each member and of each zone that goes down. A
 * key's heir is the first member in its order that is still up. Results number a member by the rank
 * of its name. */
#ifndef MB_FAILOVER_H
#define MB_FAILOVER_H

#include "core/analysis/traffic.h"
#include "core/analysis/transfers.h"
#include "core/ring/replicas.h"

/* Set `pace`, zero the rest, and close it whatever happened. */
typedef struct {
    mb_pace *pace;
    const mb_ring *ring;
    const int32_t *ranks;
    const mb_zones *zones; /* NULL if no member has one */
    uint32_t *zone_ranks;  /* for each zone, the rank of its first member that has vnodes */
    mb_walk walk;
    double *cell_loads; /* of the traffic so far, if the ring has cells */

    double *loads; /* by rank, with everyone up */
    /* To a key's heir: from its owner, and from its owner's zone as `zone_ranks` numbers it. */
    mb_transfers of_members, of_zones;
} mb_failover;

MB_CHECKED mb_status mb_failover_open(mb_failover *failover, const mb_ring *ring);
void mb_failover_close(mb_failover *failover);

MB_CHECKED mb_status mb_failover_add(mb_failover *failover, const mb_traffic *traffic);
/* Call it once, before reading the results. `exactly` stands in for traffic in a ring that has
 * cells, and makes the amounts fractions of all keys. */
MB_CHECKED mb_status mb_failover_finish(mb_failover *failover, bool exactly);

/* What one failure does to its heirs. Where members tie, the one of lowest rank is named. */
typedef struct {
    uint32_t main_heir, busiest, grows_most;
    double part;   /* of the lost load, that the main heir gets */
    double ratio;  /* of the busiest heir's share afterwards to its fair share before */
    double growth; /* what `grows_most` inherits, over what it had */
} mb_outcome;

/* `heirs` are one source's transfers, whose amounts are scaled to sum to `lost`. Some are above 0.
 */
mb_outcome mb_failure_outcome(const mb_transfer *heirs, size_t count, double lost,
                              const double *shares, const double *fair);

#endif

/* Searches a key's order of members, for the rules of mb_distribute.
 *
 * A plain walk would often pass most of the fleet for every key. Two things prevent that, and
 * neither changes what a search finds. A circle is a small part of the fleet that can be walked
 * alone. And keys with one hash tag share one order, which remembers who has refused. */
#ifndef MB_ORDERS_H
#define MB_ORDERS_H

#include "core/work/planner.h"

#define MB_NEVER UINT32_MAX

typedef struct {
    /* Is shown the members in order until it says true. It may be shown a member again. */
    bool (*ends)(void *context, uint32_t member);
    /* Optional: the earliest `now` at which it is worth showing this member again, for any key. */
    uint32_t (*next_chance)(void *context, uint32_t member);
    void *context;
    uint32_t now;
    bool is_second_kind; /* a rule may have two kinds of search, each with its own refusals */
    uint32_t circle;     /* members outside it may be left out. Circle 0 has everybody */
} mb_search;

/* Sets the planner's `orders` and `first_choices`. Close them even after a failure. */
void mb_open_orders(mb_planner *planner);
void mb_close_orders(mb_planner *planner);

/* The member at which the search ends. MB_NOBODY if there is none, or on failure. */
uint32_t mb_search_order(mb_planner *planner, uint32_t turn, const mb_search *search);

/* Call when what `next_chance` has said may no longer hold. */
void mb_forget_refusals(mb_planner *planner);

/* What a member adds to the cost of walks that do not want it. */
MB_INLINE uint64_t mb_bulk_of(const mb_planner *planner, uint32_t member) {
    const mb_ring *ring = planner->walk->ring;
    return ring->scheme->has_vnodes ? ring->roster.seats[planner->ids[member]].vnodes : 1;
}

/* Whether a circle of this bulk, inside the last one, would save more time than it takes to draw.
 */
bool mb_is_worth_a_circle(const mb_planner *planner, uint64_t bulk);

/* Draws such a circle, and returns its number. */
uint32_t mb_draw_circle(mb_planner *planner, bool (*is_inside)(void *context, uint32_t member),
                        void *context);

#endif

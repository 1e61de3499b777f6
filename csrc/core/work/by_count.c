/* Distributes keys by count alone: each member gets its share, rounded down or up. */
#include "core/work/orders.h"

typedef struct {
    uint32_t sure; /* the free seats within its share rounded down */
    bool may_round_up;
} member_seats;

typedef struct {
    member_seats *of_member;
    uint32_t spare; /* the seats that rounding down leaves over, for the first to ask */
} seating;

static bool has_room(void *context, uint32_t member) {
    const seating *seats = context;
    return seats->of_member[member].sure || (seats->of_member[member].may_round_up && seats->spare);
}

/* Gives a key that has no owner yet to the member, if that has room. */
static void offer(mb_planner *planner, seating *seats, uint32_t turn, uint32_t member) {
    if (planner->owners[turn] != MB_NOBODY || member == MB_NOBODY || !has_room(seats, member)) {
        return;
    }
    planner->owners[turn] = member;
    if (seats->of_member[member].sure) {
        seats->of_member[member].sure--;
    } else {
        seats->of_member[member].may_round_up = false;
        seats->spare--;
    }
}

static uint32_t next_chance(void *context, uint32_t member) {
    return has_room(context, member) ? 0 : MB_NEVER;
}

/* Without vnodes, a search ranks every member in its circle. So each time that half of the keys
 * have been seated, we see whether a circle of the members that still have room would be quicker.
 */
static void seat_in_order(mb_planner *planner, seating *seats) {
    mb_search search = {.ends = has_room, .next_chance = next_chance, .context = seats};
    const bool ranks_all = !planner->walk->ring->scheme->has_vnodes;
    uint32_t next_look = 0;
    for (uint32_t turn = 0; turn < planner->keys && mb_planner_works(planner, 5); turn++) {
        if (ranks_all && turn == next_look) {
            uint32_t open = 0;
            for (uint32_t member = 0; member < planner->members; member++) {
                open += has_room(seats, member);
            }
            if (mb_is_worth_a_circle(planner, open)) {
                search.circle = mb_draw_circle(planner, has_room, seats);
            }
            next_look += (planner->keys - turn + 1) / 2;
        }
        if (planner->owners[turn] == MB_NOBODY) {
            offer(planner, seats, turn, mb_search_order(planner, turn, &search));
        }
    }
}

void mb_plan_by_count(mb_planner *planner) {
    seating seats = {mb_planner_array(planner, planner->members, sizeof *seats.of_member),
                     planner->keys};
    for (uint32_t member = 0; member < planner->members && mb_planner_works(planner, 50);
         member++) {
        const uint64_t share = mb_share_of(planner, planner->keys, member);
        const uint32_t sure = mb_share_rounded_down(share);
        seats.of_member[member] = (member_seats){sure, mb_share_rounded_up(share) > sure};
        seats.spare -= sure;
    }
    for (uint32_t turn = 0; turn < planner->keys && mb_planner_works(planner, 10); turn++) {
        for (uint32_t i = planner->holder_starts[turn]; i < planner->holder_starts[turn + 1]; i++) {
            offer(planner, &seats, turn, planner->holders[i]);
        }
    }
    /* First choices come before any key's second, so that fewer keys move when members change. */
    for (uint32_t turn = 0; turn < planner->keys && mb_planner_works(planner, 10); turn++) {
        offer(planner, &seats, turn, planner->first_choices[turn]);
    }
    seat_in_order(planner, &seats);
}

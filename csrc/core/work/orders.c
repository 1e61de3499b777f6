#include "core/work/orders.h"

#include "core/ring/steps.h"
#include "core/ring/vnodes.h"

/* A circle has at most an eighth of the bulk of the one before, and bulk is counted in 64 bits. */
enum { SHRINKAGE = 8, MOST_CIRCLES = 24, FEWEST_TO_SHARE = 64 };

/* The start of the order that the keys of one tag have, in one circle. */
typedef struct {
    uint32_t length; /* a power of two, or 0 */
    /* A tree, in which node n is the least of nodes 2n and 2n + 1. Node `length + i` is the next
     * chance of the member at place i, and that member is at `2 * length + i`. */
    uint32_t *nodes;
} shared_order;

struct mb_orders {
    mb_subset circles[MOST_CIRCLES]; /* the first is not filled in */
    uint32_t last;                   /* the number of the smallest */
    uint32_t widest;                 /* 1 if those who are not excluded have a circle, or else 0 */
    uint64_t last_bulk;
    uint8_t *tiers; /* by id: the smallest circle that has the member */

    uint32_t *tag_of;    /* by turn: MB_NOBODY unless many keys have its tag. NULL without tags */
    uint32_t *tag_sizes; /* by tag: its number of keys */
    uint32_t tags;
    shared_order *shared[MOST_CIRCLES]; /* by circle: two for each tag, or NULL until needed */
};

bool mb_is_worth_a_circle(const mb_planner *planner, uint64_t bulk) {
    const uint64_t around = planner->orders->last_bulk;
    return bulk && bulk <= around / SHRINKAGE &&
           mb_product_is_less(bulk, SHRINKAGE * bulk, planner->keys, around);
}

uint32_t mb_draw_circle(mb_planner *planner, bool (*is_inside)(void *context, uint32_t member),
                        void *context) {
    mb_orders *self = planner->orders;
    uint32_t *ids = mb_planner_array(planner, planner->members, sizeof *ids);
    mb_subset *circle = &self->circles[++self->last];
    *circle = (mb_subset){.ids = ids, .tiers = self->tiers, .tier = self->last};
    self->last_bulk = 0;
    for (uint32_t member = 0; member < planner->members && mb_planner_works(planner, 5); member++) {
        if (is_inside(context, member)) {
            ids[circle->count++] = planner->ids[member];
            self->tiers[planner->ids[member]] = (uint8_t)self->last;
            self->last_bulk += mb_bulk_of(planner, member);
        }
    }
    const mb_ring *ring = planner->walk->ring;
    if (ring->scheme->has_vnodes && planner->status == MB_OK) {
        planner->status =
            mb_place_vnodes(&circle->table, ring, self->tiers, circle->tier, false, planner->pace);
    }
    return self->last;
}

/* One search. */
typedef struct {
    mb_planner *planner;
    const mb_search *search;
    uint32_t circle;
    uint32_t first; /* the key's first choice, which has been asked already */
    mb_bytes key;
    uint64_t position;
} searcher;

static bool start_walk(const searcher *self) {
    mb_planner *planner = self->planner;
    mb_walk *walk = planner->walk;
    const mb_subset *circle = &planner->orders->circles[self->circle];
    if (!mb_planner_works(planner, self->circle ? 100 + walk->words + 5 * (uint64_t)circle->count
                                                : mb_steps_to_start_walk(walk))) {
        return false;
    }
    mb_walk_start_at(walk, self->key, self->position);
    if (self->circle) {
        mb_walk_only(walk, circle);
    }
    return true;
}

/* Returns 0 at the end of the order, or on failure. */
static size_t take_ids(const searcher *self, size_t wanted, uint32_t *ids) {
    mb_planner *planner = self->planner;
    const size_t taken = mb_walk_take(planner->walk, wanted, ids);
    planner->status = planner->walk->status;
    const uint64_t steps = taken * mb_steps_to_pass_member(planner->walk->ring);
    return mb_planner_works(planner, steps) ? taken : 0;
}

static uint32_t ask_members(const searcher *self, const uint32_t *ids, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const uint32_t member = self->planner->by_id[ids[i]];
        if (member != MB_NOBODY && member != self->first &&
            self->search->ends(self->search->context, member)) {
            return member;
        }
    }
    return MB_NOBODY;
}

static uint32_t search_by_walk(const searcher *self) {
    const mb_ring *ring = self->planner->walk->ring;
    uint32_t ids[32];
    /* Where a walk has to rank every member, finding just the first few is far quicker. */
    const size_t few = MB_MIN(MB_MOST_QUICK, ring->owners);
    uint32_t member = MB_NOBODY;
    if (!self->circle && !ring->scheme->has_vnodes &&
        mb_planner_works(self->planner, ring->owners) &&
        mb_first_few(ring, self->key, self->position, NULL, ring->roster.ids, few, ids)) {
        member = ask_members(self, ids, few);
    }
    size_t taken = member == MB_NOBODY && start_walk(self);
    for (size_t wanted = 2; taken && member == MB_NOBODY;
         wanted = MB_MIN(2 * wanted, MB_LENGTH(ids))) {
        taken = take_ids(self, wanted, ids);
        member = ask_members(self, ids, taken);
    }
    return member;
}

/* Doubles the part of the order that is remembered. Places past its end have MB_NOBODY. */
static bool lengthen(const searcher *self, shared_order *order) {
    mb_planner *planner = self->planner;
    const uint32_t length = MB_MAX(2 * order->length, 8);
    uint32_t *nodes = mb_planner_array(planner, 3 * (size_t)length, sizeof *nodes);
    if (!nodes || !start_walk(self)) {
        return false;
    }
    uint32_t *members = nodes + 2 * (size_t)length;
    size_t count = 0;
    for (size_t taken = 1; taken && count < length; count += taken) {
        taken = take_ids(self, MB_MIN(length - count, 32), members + count);
    }
    for (uint32_t place = 0; place < length; place++) {
        members[place] = place < count ? planner->by_id[members[place]] : MB_NOBODY;
        nodes[length + place] = place < count ? 0 : MB_NEVER;
    }
    *order = (shared_order){length, nodes};
    return planner->status == MB_OK;
}

/* Goes through the tree from left to right, and skips each branch whose time has not come. */
static uint32_t search_tree(const searcher *self, const shared_order *order) {
    const mb_search *search = self->search;
    uint32_t *nodes = order->nodes;
    for (size_t node = 1; order->length && mb_planner_works(self->planner, 10);) {
        if (nodes[node] <= search->now && node < order->length) {
            node *= 2;
            continue;
        }
        if (nodes[node] <= search->now) {
            const uint32_t member = nodes[node + order->length];
            if (search->ends(search->context, member)) {
                return member;
            }
            nodes[node] = search->next_chance(search->context, member);
        }
        for (; node % 2 && node > 1; node /= 2) {
            nodes[node / 2] = MB_MIN(nodes[node - 1], nodes[node]);
        }
        if (node++ == 1) {
            break;
        }
    }
    return MB_NOBODY;
}

static uint32_t search_shared_order(const searcher *self, uint32_t tag) {
    mb_planner *planner = self->planner;
    mb_orders *orders = planner->orders;
    shared_order **of_circle = &orders->shared[self->circle];
    if (!*of_circle) {
        *of_circle = mb_planner_array(planner, 2 * (size_t)orders->tags, sizeof **of_circle);
    }
    if (!*of_circle) {
        return MB_NOBODY;
    }
    shared_order *order = *of_circle + 2 * (size_t)tag + self->search->is_second_kind;
    for (;;) {
        const uint32_t member = search_tree(self, order);
        if (member != MB_NOBODY ||
            (order->length && order->nodes[3 * (size_t)order->length - 1] == MB_NOBODY)) {
            return member;
        }
        /* This bound keeps all the orders together in proportion to the job. */
        if (order->length > (uint64_t)orders->tag_sizes[tag] * planner->work->replicas) {
            return search_by_walk(self);
        }
        if (!lengthen(self, order)) {
            return MB_NOBODY;
        }
    }
}

uint32_t mb_search_order(mb_planner *planner, uint32_t turn, const mb_search *search) {
    const mb_orders *orders = planner->orders;
    const uint32_t first = planner->first_choices[turn];
    if (first != MB_NOBODY && search->ends(search->context, first)) {
        return first;
    }
    const mb_bytes key = planner->work->spelt[planner->rows[turn]];
    const searcher self = {.planner = planner,
                           .search = search,
                           .circle = MB_MAX(search->circle, orders->widest),
                           .first = first,
                           .key = key,
                           .position = mb_key_position(planner->walk->ring, key)};
    const uint32_t tag = orders->tag_of && search->next_chance ? orders->tag_of[turn] : MB_NOBODY;
    return tag == MB_NOBODY ? search_by_walk(&self) : search_shared_order(&self, tag);
}

void mb_forget_refusals(mb_planner *planner) {
    memset((void *)planner->orders->shared, 0, sizeof planner->orders->shared);
}

static void find_common_tags(mb_planner *planner) {
    mb_orders *self = planner->orders;
    const uint32_t keys = planner->keys;
    uint64_t *positions = mb_planner_array(planner, keys, sizeof *positions);
    self->tag_of = mb_planner_array(planner, keys, sizeof *self->tag_of);
    self->tag_sizes = mb_planner_array(planner, keys / FEWEST_TO_SHARE, sizeof *self->tag_sizes);
    for (uint32_t turn = 0; turn < keys && mb_planner_works(planner, 100); turn++) {
        positions[turn] =
            mb_key_position(planner->walk->ring, planner->work->spelt[planner->rows[turn]]);
    }
    const uint32_t *turns = mb_planner_sort(planner, keys, mb_greatest_first, positions);
    for (uint32_t start = 0, end = 1; start < keys && mb_planner_works(planner, 20); end++) {
        if (end < keys && positions[turns[end]] == positions[turns[start]]) {
            continue;
        }
        const uint32_t tag = end - start >= FEWEST_TO_SHARE ? self->tags++ : MB_NOBODY;
        if (tag != MB_NOBODY) {
            self->tag_sizes[tag] = end - start;
        }
        for (; start < end; start++) {
            self->tag_of[turns[start]] = tag;
        }
    }
}

static bool is_anybody(void *context, uint32_t member) { return true; }

static void find_first_choices(mb_planner *planner) {
    const mb_ring *ring = planner->walk->ring;
    const uint32_t count = planner->keys;
    const bool asks_ring = !planner->orders->widest; /* or else most of its owners are excluded */
    uint32_t *by_row = planner->owners;              /* not in use yet */
    planner->first_choices = mb_planner_array(planner, count, sizeof *planner->first_choices);
    const uint64_t steps = mb_steps_to_find_owner(ring);
    for (uint32_t row = 0; asks_ring && row < count && mb_planner_works(planner, MB_BLOCK * steps);
         row += MB_BLOCK) {
        mb_ring_owners(ring, planner->work->spelt + row, MB_MIN(MB_BLOCK, count - row),
                       by_row + row);
    }
    for (uint32_t turn = 0; turn < count && mb_planner_works(planner, 10); turn++) {
        uint32_t *first = &planner->first_choices[turn];
        *first = asks_ring ? planner->by_id[by_row[planner->rows[turn]]] : MB_NOBODY;
        if (*first == MB_NOBODY) {
            *first = mb_search_order(planner, turn, &(mb_search){.ends = is_anybody});
        }
    }
}

void mb_open_orders(mb_planner *planner) {
    const mb_ring *ring = planner->walk->ring;
    mb_orders *self = planner->orders = mb_planner_array(planner, 1, sizeof *self);
    if (!self) {
        return;
    }
    self->tiers = mb_planner_array(planner, ring->roster.ids, sizeof *self->tiers);
    self->last_bulk = ring->scheme->has_vnodes ? ring->vnodes : ring->owners;
    uint64_t bulk = 0;
    for (uint32_t member = 0; member < planner->members && mb_planner_works(planner, 5); member++) {
        bulk += mb_bulk_of(planner, member);
    }
    if (mb_is_worth_a_circle(planner, bulk)) {
        self->widest = mb_draw_circle(planner, is_anybody, NULL);
    }
    if (ring->options.tagged) {
        find_common_tags(planner);
    }
    find_first_choices(planner);
}

void mb_close_orders(mb_planner *planner) {
    for (uint32_t circle = 1; planner->orders && circle <= planner->orders->last; circle++) {
        mb_table_clear(&planner->orders->circles[circle].table);
    }
}

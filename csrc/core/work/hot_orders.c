/* A hot key's order is cut into blocks, and a search skips each block that is known to be full. */
#include "core/work/hot_orders.h"

#include "core/ring/steps.h"

enum { ORDER_BITS = 4, BLOCK_SIZE = 32, LONG_WALK_STEPS = 400 };

/* Lower bounds for the members of a block. They start at 0, which never lets a search skip it. */
typedef struct {
    double load_per_vnode;
    uint64_t load;
} block_floor;

typedef struct {
    uint64_t position;
    uint64_t credit; /* the steps of this key's walks, less those of others that want its place */
    block_floor *floors; /* NULL until the order is remembered. The two below share its memory. */
    uint32_t *ids;       /* in the key's order */
    uint32_t *places;    /* by id */
} hot_order;

struct mb_hot_orders {
    hot_order by_hash[1 << ORDER_BITS];
};

static hot_order *place_of(mb_hot_orders *orders, uint64_t position) {
    return &orders->by_hash[position * UINT64_C(0x9E3779B97F4A7C15) >> (64 - ORDER_BITS)];
}

void mb_hot_orders_free(mb_hot_orders *orders) {
    for (size_t i = 0; orders && i < MB_LENGTH(orders->by_hash); i++) {
        mb_free(orders->by_hash[i].floors);
    }
    mb_free(orders);
}

/* A block with no room gets new floors. */
static uint32_t search_block(const hot_order *order, size_t block, const mb_walk *walk,
                             const mb_account *accounts, mb_caps caps) {
    const mb_seat *seats = walk->ring->roster.seats;
    const uint32_t *first = order->ids + block * BLOCK_SIZE;
    const uint32_t *end = order->ids + MB_MIN((block + 1) * BLOCK_SIZE, walk->ring->owners);
    for (const uint32_t *id = first; id < end; id++) {
        if (mb_has_room(caps, accounts[*id].load, seats[*id].vnodes) &&
            !(mb_walk_excludes(walk) && mb_bit(walk->excluded, *id))) {
            return *id;
        }
    }
    block_floor least = {0x1p64, UINT64_MAX};
    for (const uint32_t *id = first; id < end; id++) {
        const double per_vnode = mb_as_double(accounts[*id].load) / mb_as_double(seats[*id].vnodes);
        least.load_per_vnode = MB_MIN(least.load_per_vnode, per_vnode);
        least.load = MB_MIN(least.load, accounts[*id].load);
    }
    order->floors[block] = least;
    return MB_NOBODY;
}

uint32_t mb_hot_orders_find_room(mb_hot_orders *orders, const mb_walk *walk, uint64_t position,
                                 const mb_account *accounts, mb_caps caps) {
    hot_order *order = orders ? place_of(orders, position) : NULL;
    if (!order || !order->floors || order->position != position) {
        return MB_NOBODY;
    }
    const double surely_full = caps.rule->factor * mb_as_double(caps.load) /
                               mb_as_double(caps.vnodes) * MB_ROUNDING_MARGIN;
    const uint64_t min_cap = caps.rule->min_cap;
    const size_t blocks = ((size_t)walk->ring->owners + BLOCK_SIZE - 1) / BLOCK_SIZE;
    for (size_t block = 0; block < blocks; block++) {
        const block_floor least = order->floors[block];
        if (least.load_per_vnode <= surely_full || least.load < min_cap) {
            const uint32_t id = search_block(order, block, walk, accounts, caps);
            if (id != MB_NOBODY) {
                const uint64_t saved = order->places[id] * mb_steps_to_pass_member(walk->ring);
                order->credit = MB_MAX(order->credit, 8 * (saved + mb_steps_to_start_walk(walk)));
                return id;
            }
        }
    }
    return MB_NOBODY;
}

/* The order has every member, whatever the present request excludes. */
static void remember(hot_order *order, const mb_ring *ring, mb_bytes key) {
    const size_t blocks = ring->owners / BLOCK_SIZE + 1;
    const size_t id_count = (size_t)ring->owners + ring->roster.ids;
    block_floor *floors =
        mb_allocate_zeroed(blocks * sizeof *floors + id_count * sizeof *order->ids, 1);
    mb_walk walk;
    if (mb_walk_open(&walk, ring) == MB_OK && floors) {
        order->ids = (uint32_t *)(floors + blocks);
        order->places = order->ids + ring->owners;
        mb_walk_start_at(&walk, key, order->position);
        if (mb_walk_take(&walk, ring->owners, order->ids) == ring->owners) {
            for (uint32_t place = 0; place < ring->owners; place++) {
                order->places[order->ids[place]] = place;
            }
            order->floors = floors;
            floors = NULL;
        }
    }
    mb_walk_close(&walk);
    mb_free(floors);
}

void mb_hot_orders_count_walk(mb_hot_orders **orders, const mb_walk *walk, uint64_t position,
                              size_t passed) {
    const uint64_t per_member = mb_steps_to_pass_member(walk->ring);
    const uint64_t steps = passed * per_member + mb_steps_to_start_walk(walk);
    if (steps >= LONG_WALK_STEPS && !*orders) {
        *orders = mb_allocate_zeroed(1, sizeof **orders);
    }
    if (steps < LONG_WALK_STEPS || !*orders) {
        return;
    }
    hot_order *order = place_of(*orders, position);
    if (order->position == position) {
        order->credit += steps;
        if (!order->floors && order->credit > 4 * per_member * walk->ring->owners) {
            remember(order, walk->ring, walk->key);
        }
    } else if (order->credit > steps) {
        order->credit -= steps;
    } else {
        mb_free(order->floors);
        *order = (hot_order){.position = position, .credit = steps};
    }
}

void mb_hot_orders_note_release(mb_hot_orders *orders, uint32_t id) {
    for (size_t i = 0; i < MB_LENGTH(orders->by_hash); i++) {
        const hot_order *order = &orders->by_hash[i];
        if (order->floors) {
            order->floors[order->places[id] / BLOCK_SIZE] = (block_floor){0};
        }
    }
}

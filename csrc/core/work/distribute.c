/* Puts the members, keys and earlier plan of mb_distribute in a fixed order, and runs a rule. */
#include "core/work/distribute.h"

#include "core/work/orders.h"

static void list_members(mb_planner *planner) {
    const mb_roster *roster = &planner->walk->ring->roster;
    const mb_status sorted = mb_sort_names(planner->walk->ring, planner->pace);
    if (sorted != MB_OK) {
        planner->status = sorted;
        return;
    }
    const mb_alphabet *alphabet = mb_ring_alphabet(planner->walk->ring);
    planner->ids = mb_planner_array(planner, roster->count, sizeof *planner->ids);
    planner->by_id = mb_planner_array(planner, roster->ids, sizeof *planner->by_id);
    planner->weights = mb_planner_array(planner, roster->count, sizeof *planner->weights);
    double *weights = mb_planner_array(planner, roster->count, sizeof *weights);
    for (uint32_t rank = 0; rank < roster->count && mb_planner_works(planner, 20); rank++) {
        const uint32_t id = alphabet->ids[rank];
        planner->by_id[id] = MB_NOBODY;
        if (mb_takes_work(planner->walk, id)) {
            weights[planner->members] = roster->seats[id].member->spec.weight;
            planner->ids[planner->members] = id;
            planner->by_id[id] = planner->members++;
        }
    }
    planner->total_weight = mb_make_whole(planner, weights, planner->members, planner->weights);
}

/* Merges the earlier plan into the keys. Keys and members that have gone are passed over. */
static void find_holders(mb_planner *planner, const mb_ranked *turns) {
    const mb_work *work = planner->work;
    uint32_t *starts = mb_planner_array(planner, (size_t)work->count + 1, sizeof *starts);
    uint32_t *holders = mb_planner_array(planner, work->previous_count, sizeof *holders);
    mb_ranked *pairs =
        mb_sort_keys(planner, work->previous_keys, work->previous_owners, work->previous_count);
    uint32_t found = 0;
    for (uint32_t turn = 0, next = 0; turn < work->count && mb_planner_works(planner, 2); turn++) {
        for (; next < work->previous_count && pairs[next].key <= turns[turn].key &&
               mb_planner_works(planner, 100);
             next++) {
            const uint32_t pair = pairs[next].item;
            const int order =
                pairs[next].key < turns[turn].key
                    ? -1
                    : mb_bytes_compare(work->previous_keys[pair], work->keys[turns[turn].item]);
            if (order > 0) {
                break;
            }
            const uint32_t member = planner->by_id[work->previous_owners[pair]];
            if (order == 0 && member != MB_NOBODY &&
                (found == starts[turn] || holders[found - 1] != member)) {
                holders[found++] = member;
            }
        }
        starts[turn + 1] = found;
        planner->most_holders = MB_MAX(planner->most_holders, found - starts[turn]);
    }
    mb_free(pairs);
    planner->holders = holders;
    planner->holder_starts = starts;
}

static void order_keys(mb_planner *planner, mb_plan *plan) {
    const mb_work *work = planner->work;
    mb_ranked *turns = mb_sort_keys(planner, work->keys, NULL, work->count);
    for (uint32_t turn = 0; turn < work->count && mb_planner_works(planner, 2); turn++) {
        plan->rows[turn] = turns[turn].item;
        if (turn && turns[turn].key == turns[turn - 1].key &&
            mb_bytes_equal(work->keys[turns[turn].item], work->keys[turns[turn - 1].item])) {
            plan->repeated = turns[turn].item;
        }
    }
    find_holders(planner, turns);
    mb_free(turns);
}

static void run_rule(mb_planner *planner) {
    const mb_work *work = planner->work;
    if (work->labels) {
        mb_plan_by_label(planner);
    } else if (work->sizes) {
        (work->replicas > 1 ? mb_plan_by_size_with_replicas : mb_plan_by_size)(planner);
    } else {
        (work->replicas > 1 ? mb_plan_replicas : mb_plan_by_count)(planner);
        mb_keep_holders(planner);
    }
}

mb_status mb_distribute(mb_walk *walk, const mb_work *work, mb_plan *plan, mb_pace *pace) {
    plan->repeated = MB_NOBODY;
    if (work->count == 0 || walk->available == 0) {
        return work->count ? MB_NO_OWNER : MB_OK;
    }
    mb_planner planner = {.walk = walk,
                          .work = work,
                          .pace = pace,
                          .keys = work->count,
                          .rows = plan->rows,
                          .owners = plan->owners};
    const size_t copies = (size_t)work->count * work->replicas;
    list_members(&planner);
    order_keys(&planner, plan);
    if (plan->repeated == MB_NOBODY) {
        mb_open_orders(&planner);
        memset(plan->owners, 0xFF, copies * sizeof *plan->owners);
        if (planner.status == MB_OK) {
            run_rule(&planner);
        }
        for (size_t i = 0; i < copies && mb_planner_works(&planner, 2); i++) {
            plan->owners[i] = planner.ids[plan->owners[i]];
        }
    }
    mb_close_orders(&planner);
    return mb_planner_end(&planner);
}

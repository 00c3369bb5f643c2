#include "exec/members.h"

static uint64_t live_members(const struct thread_warp *warp, const struct instruction *instruction,
                             uint64_t lane) {
    return warp->live & (is_on_matrices(instruction) ? groups_of(bit((unsigned)lane))
                                                     : members_of(warp, instruction, lane));
}

static struct participant participant_of(const struct thread_warp *warp,
                                         const struct instruction *instruction, uint64_t lanes) {
    return (struct participant){instruction, lanes & predicate_get(warp, &instruction->src[GUARD])};
}

static bool waits_at_same_kind(const struct split *split, const struct instruction *instruction) {
    const struct instruction *other = split->next;
    if (split->state != SPLIT_AWAITS_MEMBERS || is_on_matrices(instruction))
        return split->state == SPLIT_AWAITS_MEMBERS && other == instruction;
    return other->op == instruction->op &&
           (other->op == OP_SYNC_WARP || other->variant.any == instruction->variant.any) &&
           other->is_signed == instruction->is_signed &&
           other->element_size == instruction->element_size;
}

static uint64_t lanes_naming(const struct thread_warp *warp, struct participant participant,
                             uint64_t members) {
    uint64_t lanes = 0;
    EACH_BIT (lane, participant.lanes)
        lanes |= (uint64_t)(live_members(warp, participant.instruction, lane) == members) << lane;
    return lanes;
}

/* Gives the parked lanes that the running ones meet, and those of the running ones that lack a
 * member. A lane that waits with another mask is at another collective, even at the same address.
 */
static uint64_t find_partners(const struct thread_warp *warp, struct participant running,
                              uint64_t *lacking) {
    uint64_t partners = 0;
    while (running.lanes) {
        uint64_t members = live_members(warp, running.instruction, lowest_bit(running.lanes));
        uint64_t alike = lanes_naming(warp, running, members), waiting = 0;
        for (const struct split *each = warp->parked; each < warp->parked + warp->parked_count;
             each++)
            if (waits_at_same_kind(each, running.instruction))
                waiting |=
                    lanes_naming(warp, participant_of(warp, each->next, each->lanes), members);
        if (members & ~warp->lanes & ~waiting)
            *lacking |= alike;
        else
            partners |= waiting;
        running.lanes &= ~alike;
    }
    return partners;
}

/* Partners at the same instruction join the running lanes, and others go on from their own. */
static void take_partners(struct thread_warp *warp, uint64_t partners,
                          struct collective *collective) {
    for (uint32_t i = warp->parked_count; i-- > 0;) {
        struct split *split = &warp->parked[i];
        if (!(split->lanes & partners))
            continue;
        uint64_t others = participant_of(warp, split->next, split->lanes).lanes & ~partners;
        if (others)
            split_park(warp, (struct split){split->next, others, SPLIT_AWAITS_MEMBERS, 0});
        split->lanes &= ~others;
        if (split->next == warp->next) {
            split_absorb(warp, i);
            continue;
        }
        collective->participants[collective->participant_count++] =
            participant_of(warp, split->next++, split->lanes);
        split->state = SPLIT_READY;
    }
}

/* Parks the lanes that lack a member. False if none is left. */
static bool gather(struct thread_warp *warp, struct collective *collective) {
    struct participant running = participant_of(warp, warp->next, warp->lanes);
    uint64_t lacking = 0, partners = find_partners(warp, running, &lacking);
    if (lacking)
        split_park(warp,
                   (struct split){warp->next, lacking == running.lanes ? warp->lanes : lacking,
                                  SPLIT_AWAITS_MEMBERS, 0});
    take_partners(warp, partners, collective);
    collective->participants[0] = participant_of(warp, warp->next, warp->lanes);
    return warp->lanes != 0;
}

/* In each group, only the lanes with the first one's mask go on. The rest issue it again. */
static void keep_first_mask(struct thread_warp *warp, const struct instruction *instruction) {
    uint64_t others = 0;
    EACH_BIT (lane, warp->lanes) {
        unsigned first = lowest_bit(warp->lanes & groups_of(bit((unsigned)lane)));
        if (!(members_of(warp, instruction, lane) >> lane & 1))
            exec_fault(warp, instruction, lane,
                       "is not in its own member mask, which CUDA leaves undefined");
        others |=
            (uint64_t)(members_of(warp, instruction, lane) != members_of(warp, instruction, first))
            << lane;
    }
    if (others)
        split_park(warp, (struct split){instruction, others, SPLIT_READY, 0});
}

bool gather_members(struct thread_warp *warp, struct participant running,
                    struct collective *collective) {
    const struct instruction *instruction = running.instruction;
    if (instruction->op == OP_SYNC_WARP && instruction->variant.is_exclusive)
        keep_first_mask(warp, instruction);
    collective->lanes = collective->true_votes = 0;
    collective->participant_count = 1;
    collective->participants[0] = running;
    if (warp->lanes != warp->live && (names_members(instruction) || is_on_matrices(instruction)) &&
        !gather(warp, collective)) {
        splits_settle(warp);
        return false;
    }
    return true;
}

/* Shuffles, votes, matches, reductions and warp barriers. A program written for 32 lanes sees each
 * aligned 32 of a wider warp as a warp of its own. */
#include "exec/internal.h"

/* Lanes at one instruction. Members may come from several, as from the two sides of a branch. */
struct party {
    const struct instruction *instruction;
    uint64_t lanes;
};

struct meeting {
    uint64_t lanes, ayes;
    uint64_t offers[MAX_LANES];
    unsigned party_count;
    struct party parties[MAX_LANES];
};

static bool names_members(const struct instruction *instruction) {
    return instruction->src[MEMBERS].kind != OPERAND_NONE;
}

/* Without a mask, the members are whichever lanes happen to be there. */
static uint64_t members_of(const struct thread_warp *warp, const struct instruction *instruction,
                           uint64_t lane) {
    uint64_t named = names_members(instruction)
                         ? view_get(view_of(warp, &instruction->src[MEMBERS]), lane)
                         : UINT64_MAX;
    return (named & low_bits(warp->grid->program->warp_size)) << first_peer(warp, lane);
}

static uint64_t live_members(const struct thread_warp *warp, struct party party) {
    uint64_t members = 0, low = low_bits(GROUP);
    if (is_on_matrices(party.instruction))
        return ((party.lanes & low ? low : 0) | (party.lanes & ~low ? ~low : 0)) & warp->live;
    EACH_BIT (lane, names_members(party.instruction) ? party.lanes : 0)
        members |= members_of(warp, party.instruction, lane);
    return members & warp->live;
}

static struct party party_of(const struct thread_warp *warp, const struct instruction *instruction,
                             uint64_t lanes) {
    return (struct party){instruction, lanes & predicate_get(warp, &instruction->src[GUARD])};
}

static bool waits_at_same_kind(const struct split *split, const struct instruction *instruction) {
    const struct instruction *other = split->next;
    return split->state == SPLIT_AWAITS_MEMBERS && !is_on_matrices(instruction) &&
           other->op == instruction->op && other->variant.any == instruction->variant.any &&
           other->is_signed == instruction->is_signed &&
           other->element_size == instruction->element_size;
}

/* Adds the parties that hold the first one's members, and theirs in turn, and lets them go on.
 * False while any is missing. */
static bool gather(struct thread_warp *warp, struct meeting *meeting) {
    uint64_t present = warp->lanes, wanted = 0;
    for (unsigned known = 0; known < meeting->party_count; known++) {
        wanted |= live_members(warp, meeting->parties[known]);
        for (uint32_t i = 0; i < warp->parked_count; i++) {
            const struct split *split = &warp->parked[i];
            if ((split->lanes & wanted & ~present) && waits_at_same_kind(split, warp->next)) {
                present |= split->lanes;
                meeting->parties[meeting->party_count++] =
                    party_of(warp, split->next, split->lanes);
            }
        }
    }
    if (wanted & ~present)
        return false;
    for (uint32_t i = 0; i < warp->parked_count; i++) {
        if (warp->parked[i].lanes & present) {
            warp->parked[i].state = SPLIT_READY;
            warp->parked[i].next++;
        }
    }
    return true;
}

static void take_offers(const struct thread_warp *warp, struct party party,
                        struct meeting *meeting) {
    const struct operand *operand = &party.instruction->src[0];
    meeting->lanes |= party.lanes;
    if (party.instruction->op == OP_VOTE) {
        meeting->ayes |= predicate_get(warp, operand) & party.lanes;
    } else if (operand->kind != OPERAND_NONE) {
        struct view values = view_of(warp, operand);
        EACH_BIT (lane, party.lanes)
            meeting->offers[lane] = view_get(values, lane);
    }
}

/* The lane to read from, by PTX's rule; negative when it is out of range. */
static int source_lane(enum shuffle mode, int own, uint32_t b, uint32_t c, uint32_t width) {
    uint32_t reach = mode == SHUFFLE_INDEX || width > GROUP ? width : GROUP;
    int distance = (int)(b & (reach - 1)), segment = (int)(c >> 8 & (width - 1));
    int first = own & segment, bound = first | ((int)(c & (width - 1)) & ~segment);
    int source = mode == SHUFFLE_UP     ? own - distance
                 : mode == SHUFFLE_DOWN ? own + distance
                 : mode == SHUFFLE_XOR  ? own ^ distance
                                        : first | (distance & ~segment);
    return (mode == SHUFFLE_UP ? source >= bound : source <= bound) ? source : -1;
}

/* PTX leaves an inactive lane's value undefined; 0 is the same on every machine. */
static uint64_t offer_of(const struct meeting *meeting, uint64_t lane) {
    return meeting->lanes >> lane & 1 ? meeting->offers[lane] : 0;
}

static void shuffle(struct thread_warp *warp, struct party party, const struct meeting *meeting) {
    const struct instruction *instruction = party.instruction;
    struct view b = view_of(warp, &instruction->src[1]), c = view_of(warp, &instruction->src[2]);
    struct view result = view_of(warp, &instruction->dst[0]);
    uint32_t width = warp->grid->program->warp_size;
    uint64_t in_range = 0;
    EACH_BIT (lane, party.lanes) {
        unsigned first = (unsigned)lane & ~(width - 1);
        int source = source_lane(instruction->variant.shuffle, (int)(lane - first),
                                 *view_lane(b, lane), *view_lane(c, lane), width);
        in_range |= (uint64_t)(source >= 0) << lane;
        *view_lane(result, lane) =
            (uint32_t)offer_of(meeting, source < 0 ? lane : first + (unsigned)source);
    }
    predicate_set(warp, &instruction->dst[1], party.lanes, in_range);
}

/* Of 8 by 8 halves, four lanes to a row. */
static void transpose(struct thread_warp *warp, struct party party, const struct meeting *meeting) {
    EACH_BIT (lane, party.lanes) {
        uint64_t row = lane % GROUP / 4, from = lane - lane % GROUP + lane % 4 * 8 + row / 2;
        uint64_t low = offer_of(meeting, from) >> row % 2 * 16,
                 high = offer_of(meeting, from + 4) >> row % 2 * 16;
        view_set(view_of(warp, &party.instruction->dst[0]), lane, high << 16 | (uint16_t)low);
    }
}

static void vote(struct thread_warp *warp, struct party party, const struct meeting *meeting) {
    const struct instruction *instruction = party.instruction;
    uint64_t outcome = 0;
    EACH_BIT (lane, party.lanes) {
        uint64_t voters = members_of(warp, instruction, lane) & meeting->lanes;
        uint64_t cast = meeting->ayes & voters;
        bool all = cast == voters, any = cast != 0;
        if (instruction->variant.vote == VOTE_BALLOT)
            view_set(view_of(warp, &instruction->dst[0]), lane, cast >> first_peer(warp, lane));
        else if (instruction->variant.vote == VOTE_ANY
                     ? any
                     : all || (instruction->variant.vote == VOTE_UNIFORM && !any))
            outcome |= bit((unsigned)lane);
    }
    predicate_set(warp, &instruction->dst[0], party.lanes, outcome);
}

static uint64_t offering(const struct meeting *meeting, uint64_t members, uint64_t value) {
    uint64_t same = 0;
    EACH_BIT (member, members)
        same |= (uint64_t)(meeting->offers[member] == value) << member;
    return same;
}

static void match(struct thread_warp *warp, struct party party, const struct meeting *meeting) {
    const struct instruction *instruction = party.instruction;
    uint64_t agreed = 0;
    EACH_BIT (lane, party.lanes) {
        uint64_t members = members_of(warp, instruction, lane) & meeting->lanes;
        uint64_t same = offering(meeting, members, meeting->offers[lane]);
        agreed |= (uint64_t)(same == members) << lane;
        if (instruction->variant.vote == VOTE_ALL && same != members)
            same = 0;
        view_set(view_of(warp, &instruction->dst[0]), lane, same >> first_peer(warp, lane));
    }
    predicate_set(warp, &instruction->dst[1], party.lanes, agreed);
}

static void reduce(struct thread_warp *warp, struct party party, const struct meeting *meeting) {
    const struct instruction *instruction = party.instruction;
    uint64_t reduced = 0, total = 0; /* neighbours mostly have the same members */
    EACH_BIT (lane, party.lanes) {
        uint64_t members =
            (members_of(warp, instruction, lane) & meeting->lanes) | bit((unsigned)lane);
        if (members != reduced) {
            total = meeting->offers[lowest_bit(members)];
            EACH_BIT (member, members & (members - 1))
                total = atomic_combine(instruction->variant.atomic, instruction->element_size,
                                       instruction->is_signed, total, meeting->offers[member]);
            reduced = members;
        }
        view_set(view_of(warp, &instruction->dst[0]), lane, total);
    }
}

static void elect(struct thread_warp *warp, struct party party, const struct meeting *meeting) {
    const struct instruction *instruction = party.instruction;
    uint64_t leaders = 0;
    EACH_BIT (lane, party.lanes) {
        unsigned leader = lowest_bit((members_of(warp, instruction, lane) & meeting->lanes) |
                                     bit((unsigned)lane));
        leaders |= (uint64_t)(leader == lane) << lane;
        view_set(view_of(warp, &instruction->dst[0]), lane, leader - first_peer(warp, lane));
    }
    predicate_set(warp, &instruction->dst[1], party.lanes, leaders);
}

static void answer(struct thread_warp *warp, struct party party, const struct meeting *meeting) {
    switch (party.instruction->op) {
    case OP_SHUFFLE:
        (party.instruction->variant.shuffle == SHUFFLE_TRANSPOSE ? transpose : shuffle)(warp, party,
                                                                                        meeting);
        break;
    case OP_VOTE: vote(warp, party, meeting); break;
    case OP_MATCH: match(warp, party, meeting); break;
    case OP_REDUCE: reduce(warp, party, meeting); break;
    case OP_ELECT: elect(warp, party, meeting); break;
    default: break; /* a warp barrier only waits */
    }
}

bool exec_collective(struct thread_warp *warp, const struct instruction *instruction,
                     uint64_t enabled, struct access *access) {
    struct meeting meeting;
    meeting.lanes = meeting.ayes = 0;
    meeting.party_count = 1;
    meeting.parties[0] = (struct party){instruction, enabled};
    if (warp->lanes != warp->live) {
        for (uint32_t i = warp->parked_count; i-- > 0;)
            if (warp->parked[i].state == SPLIT_AWAITS_MEMBERS &&
                warp->parked[i].next == instruction)
                split_absorb(warp, i);
        meeting.parties[0] = party_of(warp, instruction, warp->lanes);
        if (!gather(warp, &meeting)) {
            split_park(warp, (struct split){instruction, warp->lanes, SPLIT_AWAITS_MEMBERS, 0});
            splits_settle(warp);
            return false;
        }
    }
    if (is_on_matrices(instruction)) {
        exec_matrix(warp, instruction, meeting.parties[0].lanes, access);
        return true;
    }
    for (unsigned i = 0; i < meeting.party_count; i++)
        take_offers(warp, meeting.parties[i], &meeting);
    for (unsigned i = 0; i < meeting.party_count; i++)
        answer(warp, meeting.parties[i], &meeting);
    if (instruction->op == OP_SHUFFLE) {
        access->kind = ACCESS_SHUFFLE;
        access->lanes = meeting.lanes;
    }
    return true;
}

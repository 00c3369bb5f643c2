/* One instruction of one warp. */
#include "exec/internal.h"
#include "exec/loop_probe.h"

void exec_step(struct thread_warp *warp, uint64_t cycle, struct instruction_record *issued) {
    const struct instruction *instruction = warp->next;
    uint64_t enabled = enabled_lanes(warp);
    issued->lanes = instruction->is_predicated ? enabled : warp->lanes;
    issued->events = 0;
    issued->access.kind = ACCESS_NONE;
    if (warp->probe_steps)
        loop_probe_step(warp, enabled);

    switch (enabled ? instruction->op : OP_STEP) {
    case OP_LANES: exec_lanes(warp, instruction, enabled); break;
    case OP_COMPARE: exec_compare(warp, instruction, enabled); break;
    case OP_LOGIC: exec_logic(warp, instruction, enabled); break;
    case OP_LOOK_UP: exec_look_up(warp, instruction, enabled); break;
    case OP_TEST: exec_test(warp, instruction, enabled); break;
    case OP_SUM: exec_sum(warp, instruction, enabled); break;
    case OP_PACK_PREDICATES: exec_pack_predicates(warp, instruction, enabled); break;
    case OP_UNPACK_PREDICATES: exec_unpack_predicates(warp, instruction, enabled); break;
    case OP_CUSTOM: exec_custom(warp, instruction, enabled); break;
    case OP_SPECIAL: exec_special(warp, instruction, enabled, cycle); break;
    case OP_IS_IN: exec_is_in(warp, instruction, enabled); break;
    case OP_LOAD: exec_load(warp, instruction, enabled, issued); break;
    case OP_STORE: exec_store(warp, instruction, enabled, issued); break;
    case OP_ATOMIC: exec_atomic(warp, instruction, enabled, issued); break;
    case OP_COPY:
        (is_bulk_copy(instruction) ? exec_bulk_copy : exec_copy)(warp, instruction, enabled,
                                                                 issued);
        break;
    case OP_COMMIT: issued->events = DID_COMMIT; break;
    case OP_SHUFFLE:
    case OP_VOTE:
    case OP_MATCH:
    case OP_REDUCE:
    case OP_ELECT:
    case OP_MATRIX:
    case OP_LOAD_TILE:
    case OP_STORE_TILE:
    case OP_SYNC_WARP:
        if (exec_collective(warp, instruction, enabled, &issued->access))
            break;
        issued->events = DID_JUMP;
        return;
    case OP_BARRIER: issued->events = exec_barrier(warp, instruction, enabled); return;
    case OP_CLUSTER_BARRIER:
        issued->events = exec_cluster_barrier(warp, instruction, enabled);
        return;
    case OP_TRAP: exec_fault(warp, instruction, lowest_bit(enabled), "stops the kernel");
    case OP_SYSTEM: exec_system(warp, instruction, enabled); break;
    case OP_CALL:
    case OP_RETURN:
        (instruction->op == OP_CALL ? exec_call : exec_jump_indirect)(warp, instruction);
        issued->events = DID_JUMP;
        return;
    case OP_JUMP:
        exec_jump(warp, instruction, enabled);
        issued->events = DID_JUMP;
        return;
    case OP_CONVERGE: issued->events = exec_converge(warp, instruction, enabled); return;
    case OP_BRANCH:
        enabled = taken_lanes(warp, enabled);
        if (!enabled)
            break;
        issued->events = exec_branch(warp, instruction, enabled);
        return;
    case OP_EXIT:
        issued->events = exec_exit(warp, enabled & predicate_get(warp, &instruction->src[1]));
        return;
    default: break; /* steps and fences only take time */
    }

    warp->next = instruction + 1;
    if (warp->next == warp->reconverges_at) {
        splits_settle(warp);
        if (warp->next != instruction + 1)
            issued->events |= DID_JUMP;
    }
}

void exec_step_untimed(struct thread_warp *warp, uint64_t cycle,
                       struct instruction_record *issued) {
    exec_step(warp, cycle, issued);
    if (!record_has_atomic(issued))
        return;
    atomic_perform(&issued->atomic, issued->atomic.lanes, false);
    exec_complete(warp, &issued->atomic);
}

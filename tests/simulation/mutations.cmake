# Faults that the simulation must find. Each has a name, a file of runtime/sync, a regular expression
# for the rules that may report it, a text that occurs once in the file, and its replacement.

set(mutated_scenario locked_scenario)

define_mutation(failed_renewal_extends_lease engine/grant_command.c "lease|exclusion"
    [[if (locked_apply_presence(command, now) && !locked_grant_extend(]]
    [[if ((locked_apply_presence(command, now), true) && !locked_grant_extend(]])

define_mutation(handoff_skips_confirmation engine/grant_release.c "status|exclusion"
    [[locked_begin_confirmation(release, ref);]]
    [[locked_free_ref(ref);]])

define_mutation(reentry_skips_confirmation engine/grant_release.c "status"
    [[ref->has_async_release || release->requests_async || release->ends_all_holds]]
    [[release != nullptr]])

define_mutation(handoff_ignores_mode engine/handoff.c "lease|exclusion|status"
    [[ && call->kind == grant->kind]]
    [[]])

define_mutation(late_request_is_not_swept engine/rollback.c "cleanup"
    [[command->retry.sweep_start = now;]]
    [[command->retry.sweep_start = 0;]])

define_mutation(release_wakes_no_local_waiter engine/grant_release.c "wakeup"
    [[static void remove_grant(struct grant *grant) {
    locked_notify_change(grant->lock);]]
    [[static void remove_grant(struct grant *grant) {]])

define_mutation(counted_waiter_ignores_changes engine/attempt.c "wakeup"
    [[!request->call->is_ordered && request->seen_change_count]]
    [[request->call->kind->sharing != SHARING_COUNTED && !request->call->is_ordered &&
        request->seen_change_count]])

define_mutation(lost_key_is_not_restored engine/grant_command.c "restore"
    [[lease_end == 0 || was_deleted]]
    [[true || was_deleted]])

set(mutated_scenario locked_deadlock_scenario)

define_mutation(stale_wait_makes_victim engine/deadlock_detector.c "victim"
    [[locked_wait_graph_confirms(graph, earlier, 2)]]
    [[true]])

define_mutation(fixed_lease_makes_victim engine/deadlock_check.c "victim"
    [[is_grant_renewed(grant) && ]]
    [[]])
